#pragma once

#include "base/json.h"
#include "mcp/plans/plan.h"

namespace sandboxd::plans {

// Builds a default plan from an analysis: install, a baseline build and test, one task for the
// caller's own work, and the closing checks.
[[nodiscard]] std::vector<Task> derive_tasks(const std::string& description, const Json& analysis,
                                             bool has_network);

}  // namespace sandboxd::plans
