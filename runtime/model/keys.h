// API keys, with their roles and limits.
#pragma once

#include <array>

#include "base/units.h"

namespace sandboxd {

// Each role may do all that those before it may.
enum class Role : std::uint8_t { viewer, developer, admin, last = admin };

inline constexpr std::array kRoleNames{"viewer", "developer", "admin"};

[[nodiscard]] inline std::string_view name_of(Role role) {
  return kRoleNames.at(std::to_underlying(role));
}

inline constexpr std::string_view kSecretPrefix = "sbx_";
inline constexpr std::string_view kE2bSecretPrefix = "e2b_";
// The owner of everything that was made without a key.
inline constexpr const char* kLocalOwner = "local";

struct KeyLimits {
  std::uint64_t requests_per_minute = 6000;
  std::uint64_t workspaces = 16;
  // The sum of the memory limits of the key's running sandboxes.
  std::uint64_t memory = 8 * kGiB;
  std::uint64_t disk = 20 * kGiB;
  RECORD(KeyLimits, requests_per_minute, workspaces, memory, disk)
};

struct KeyInfo {
  // The name is also the owner of what the key makes.
  std::string name;
  Role role = Role::viewer;
  KeyLimits limits;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  RECORD(KeyInfo, name, role, limits, created)

  // The start of each name that the key gives a workspace, so that it cannot learn which names
  // other keys have taken. An admin sees them anyway.
  [[nodiscard]] std::string prefix() const { return role == Role::admin ? "" : name + "."; }
};

// Fails unless the key's role is high enough for `action`.
inline Result<> check_role(const KeyInfo& key, Role needed, std::string_view action) {
  if (key.role >= needed) return {};
  return fail(ErrorKind::security,
              cat(action, " needs the role ", name_of(needed), ", and the key '", key.name,
                  "' has the role ", name_of(key.role)),
              "ask the server's operator for another key");
}

}  // namespace sandboxd
