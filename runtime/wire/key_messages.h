// API keys. The daemon keeps them, and holds each connection that signs in to its key's terms.
#pragma once

#include <array>
#include <vector>

#include "base/units.h"

namespace sandboxd {

// Each may do all that those before it may.
enum class Role : std::uint8_t { viewer, developer, admin, last = admin };
inline constexpr std::array kRoleNames{"viewer", "developer", "admin"};

[[nodiscard]] inline std::string_view name_of(Role role) {
  return kRoleNames.at(std::to_underlying(role));
}

inline constexpr std::string_view kSecretPrefix = "sbx_";
// The owner of what no key owns.
inline constexpr const char* kLocalOwner = "local";

// The defaults are part of the state's format, since a field at its default is not stored.
struct KeyLimits {
  std::uint64_t requests_per_minute = 6000;
  std::uint64_t workspaces = 16;
  // The sum of the limits of its running sandboxes.
  std::uint64_t memory = 8 * kGiB;
  std::uint64_t disk = 20 * kGiB;
  RECORD(KeyLimits, requests_per_minute, workspaces, memory, disk)
};

struct KeyInfo {
  // It is also the owner of what the key makes.
  std::string name;
  Role role = Role::viewer;
  KeyLimits limits;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  RECORD(KeyInfo, name, role, limits, created)

  // What starts each name that it gives a workspace, so that it cannot learn which names others
  // have taken. An admin sees them anyway.
  [[nodiscard]] std::string prefix() const { return role == Role::admin ? "" : name + "."; }
};

// Nothing, if the role is high enough for `deed`.
inline Result<> check_role(const KeyInfo& key, Role needed, std::string_view deed) {
  if (key.role >= needed) return {};
  return fail(ErrorKind::security,
              cat(deed, " needs the role ", name_of(needed), ", and the key '", key.name,
                  "' has the role ", name_of(key.role)),
              "ask the server's operator for another key");
}

enum class KeyAction : std::uint8_t { list, add, revoke, last = revoke };

// Keys. It is refused on a narrowed connection.
struct KeyRequest {
  KeyAction action = KeyAction::list;
  KeyInfo key;
  RECORD(KeyRequest, action, key)
};

struct Keys {
  std::vector<KeyInfo> all;
  // Of the one that was added. It is told only this once.
  std::string secret;
  RECORD(Keys, all, secret)
};

// KeyInfo, or an error of the kind not_found.
struct SignInRequest {
  std::string secret;
  // Otherwise the connection is that key's for good.
  bool only_check = false;
  RECORD(SignInRequest, secret, only_check)
};

}  // namespace sandboxd
