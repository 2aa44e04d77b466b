#pragma once

#include "client/client.h"
#include "mcp/plans/locked_plan.h"

namespace sandboxd::plans {

inline constexpr std::size_t kMostParallel = 16;

// Tasks that are ready together run in forks, one on each of these connections, and are merged in
// order. With no connection, all run in the workspace itself.
struct Parallelism {
  std::vector<Fd> connections;
};

// Runs all runnable tasks in dependency order, and saves the plan after each step. A failed task is
// recorded in the plan, and is not an error here. After an error or a kill, the next call resumes
// where this one stopped.
Result<> execute(LockedPlan& held, const WaitOptions& waiting, const Parallelism& parallelism = {});

// Rolls back the tasks, if any, that were running when their executor was killed.
Result<> roll_back_interrupted(LockedPlan& held);

}  // namespace sandboxd::plans
