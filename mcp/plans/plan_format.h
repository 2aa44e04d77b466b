// The text of a plan, which the daemon keeps as a client file. store/format.h has the rules.
#pragma once

#include "mcp/plans/plan.h"

namespace sandboxd::plans {

[[nodiscard]] std::string to_stored(const Plan& plan);
// Reads the current version and all older ones.
Result<Plan> from_stored(std::string_view text);
[[nodiscard]] std::size_t stored_size(const TaskSpec& spec);

}  // namespace sandboxd::plans
