#pragma once

#include "client/client.h"
#include "mcp/plans/plan.h"

namespace sandboxd::plans {

struct Attempt {
  // `outcome.error` is set if the task did not pass.
  Outcome outcome;
  // The jobs that the attempt started. They may have left processes running.
  std::vector<std::string> job_ids;
};

// Applies a task's edits, then runs its command and its check, and stops at the first failure.
// Returns an error only if the connection to the daemon is lost.
Result<Attempt> attempt_task(const Fd& connection, const std::string& workspace_id,
                             const Task& task, const WaitOptions& waiting);

}  // namespace sandboxd::plans
