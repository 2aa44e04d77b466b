#pragma once

#include "mcp/plans/held_plan.h"
#include "wire/client.h"

namespace sandboxd::plans {

// Runs all tasks that can run, in the order of their dependencies, and saves each step. A task that
// fails is no failure of this: the plan has it. After a failure here, or a kill, the next call goes
// on where this stopped.
Result<> execute(HeldPlan& held, const Waiting& waiting);

// Undoes the task, if any, that a kill cut short.
Result<> roll_back_interrupted(HeldPlan& held);

}  // namespace sandboxd::plans
