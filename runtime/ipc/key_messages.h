// The daemon stores the API keys, and enforces a key's role and limits on each connection that
// signs in with it.
#pragma once

#include "model/keys.h"

namespace sandboxd {

enum class KeyAction : std::uint8_t { list, add, revoke, last = revoke };

// The reply is Keys. A narrowed connection is refused.
struct KeyRequest {
  KeyAction action = KeyAction::list;
  KeyInfo key;
  RECORD(KeyRequest, action, key)
};

struct Keys {
  std::vector<KeyInfo> all;
  // The secret of the key that was added. It is never sent again.
  std::string secret;
  RECORD(Keys, all, secret)
};

// The reply is KeyInfo, or an error of the kind not_found.
struct SignInRequest {
  std::string secret;
  // Only validate the secret. If false, the connection belongs to the key from then on.
  bool only_check = false;
  RECORD(SignInRequest, secret, only_check)
};

}  // namespace sandboxd
