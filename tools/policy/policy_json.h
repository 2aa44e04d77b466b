// Writes policies and profiles as JSON, with their keys in a readable order.
#pragma once

#include <nlohmann/json.hpp>

#include "tools/policy/loaded_policy.h"

namespace sandboxd {

using OrderedJson = nlohmann::ordered_json;

// In Docker's format, for this architecture. Rules that differ only in the syscall become one.
[[nodiscard]] OrderedJson profile_json(std::uint32_t default_action,
                                       const std::vector<SyscallRule>& rules);
// The profile's effective rules, with the policy's `allow` and `deny` lists applied.
[[nodiscard]] std::vector<SyscallRule> merged_rules(const LoadedPolicy& loaded);
// The whole policy except its seccomp profile.
[[nodiscard]] OrderedJson policy_json(const Policy& policy);
[[nodiscard]] OrderedJson json_of(const Node& node);
// Pretty-prints JSON. A value that fits on one line stays on one, and long lists of scalars wrap.
[[nodiscard]] std::string readable_text(const OrderedJson& json);

}  // namespace sandboxd
