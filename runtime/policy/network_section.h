#pragma once

#include "policy/policy_file.h"

namespace sandboxd {

// Reads a policy file's "network" into the policy.
Result<> merge_network(const Node& node, Policy& policy, const PathContext& context);

// These three are for the options too. The first two also allow the host.
Result<> add_secret(NetworkPolicy& network, std::string_view text, bool is_optional = false);
Result<> add_request_rule(NetworkPolicy& network, std::string_view text);
Result<> add_ca_file(Policy& policy, std::string_view path, const PathContext& context);

}  // namespace sandboxd
