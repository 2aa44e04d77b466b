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
  // The secret starts as E2B's older SDKs demand.
  bool is_for_e2b = false;
  RECORD(KeyRequest, action, key, is_for_e2b)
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
  // If these are set, `secret` is derived for this purpose from the token in the workspace's
  // Description. The connection can then only run commands in that workspace.
  std::string workspace_id;
  std::string purpose;
  RECORD(SignInRequest, secret, only_check, workspace_id, purpose)
};

}  // namespace sandboxd
