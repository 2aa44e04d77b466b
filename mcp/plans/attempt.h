#pragma once

#include "mcp/plans/plan.h"
#include "wire/client.h"

namespace sandboxd::plans {

struct Attempt {
  // Its error is set if the task did not pass.
  Outcome outcome;
  // It may have left processes running.
  std::vector<std::string> job_ids;
};

// Makes a task's edits, and runs its command and its check, as far as they pass. It fails only if
// the daemon is lost.
Result<Attempt> attempt_task(const Fd& connection, const std::string& workspace_id,
                             const Task& task, const Waiting& waiting);

}  // namespace sandboxd::plans
