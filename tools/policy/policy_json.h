// Policies and profiles as they are written, with their keys in a reader's order.
#pragma once

#include <nlohmann/json.hpp>

#include "tools/policy/loaded_policy.h"

namespace sandboxd {

using OrderedJson = nlohmann::ordered_json;

// In Docker's format, for this architecture. Rules that differ only in the syscall become one.
[[nodiscard]] OrderedJson profile_json(std::uint32_t default_action,
                                       const std::vector<SyscallRule>& rules);
// The profile's rules that take effect, with the policy's `allow` and `deny` in their place.
[[nodiscard]] std::vector<SyscallRule> merged_rules(const LoadedPolicy& loaded);
// All but the seccomp profile.
[[nodiscard]] OrderedJson policy_json(const Policy& policy);
[[nodiscard]] OrderedJson json_of(const Node& node);
// What fits on a line is on one, and long lists of words are filled.
[[nodiscard]] std::string readable_text(const OrderedJson& json);

}  // namespace sandboxd
