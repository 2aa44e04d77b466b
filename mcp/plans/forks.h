#pragma once

#include "mcp/plans/attempt.h"

namespace sandboxd::plans {

// Each task that runs beside others has a fork of the plan's workspace.

// Notes the fork in the task's outcome. False if none could be made, as at a key's limit.
bool make_fork(const Fd& connection, const Plan& plan, Task& task);
// Does nothing for a task that has none.
void remove_fork(const Fd& connection, Task& task);

// Whether the attempt would have gone the same way in the workspace itself. It would not if the
// fork could run no command, or if the task has left processes that later tasks may need.
[[nodiscard]] bool counts_from_fork(const Fd& connection, const Attempt& attempt);

}  // namespace sandboxd::plans
