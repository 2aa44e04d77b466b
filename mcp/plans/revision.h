// Changes to a plan that the caller asks for.
#pragma once

#include "mcp/plans/plan.h"

namespace sandboxd::plans {

struct Revision {
  // Each replaces the task with the same id, or is added if there is none.
  std::vector<TaskSpec> tasks;
  std::vector<std::string> skip;
  // Tasks that were left to the caller, and that it reports as done.
  std::vector<std::string> complete;
  std::vector<std::string> retry;
};

// Returns a journal line for each change. After an error, `plan` may be partly changed and must be
// discarded.
Result<std::vector<std::string>> revise(Plan& plan, const Revision& revision);

}  // namespace sandboxd::plans
