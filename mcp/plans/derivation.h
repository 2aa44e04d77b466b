#pragma once

#include "base/json.h"
#include "mcp/plans/plan.h"

namespace sandboxd::plans {

// The steps that follow from an analysis, around one task for the caller: install, a baseline, the
// work, and the closing checks.
[[nodiscard]] std::vector<Task> derive_tasks(const std::string& description, const Json& analysis,
                                             bool has_network);

}  // namespace sandboxd::plans
