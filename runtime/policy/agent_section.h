#pragma once

#include "policy/policy_file.h"

namespace sandboxd {

// Reads a policy file's "agent" into the policy.
Result<> merge_agent(const Node& node, Policy& policy, const PathContext& context);

}  // namespace sandboxd
