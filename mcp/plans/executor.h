#pragma once

#include "client/client.h"
#include "mcp/plans/locked_plan.h"

namespace sandboxd::plans {

// Runs all runnable tasks in dependency order, and saves the plan after each step. A failed task is
// recorded in the plan, and is not an error here. After an error or a kill, the next call resumes
// where this one stopped.
Result<> execute(LockedPlan& held, const WaitOptions& waiting);

// Rolls back the task, if any, that was running when its executor was killed.
Result<> roll_back_interrupted(LockedPlan& held);

}  // namespace sandboxd::plans
