// Changes to a plan that the caller asks for.
#pragma once

#include "mcp/plans/plan.h"

namespace sandboxd::plans {

struct Revision {
  // Each takes the place of the task with its id, or else is added.
  std::vector<TaskSpec> tasks;
  std::vector<std::string> skip;
  // Tasks for the caller, which it has done.
  std::vector<std::string> complete;
  std::vector<std::string> retry;
};

// Gives a line for the journal about each change. After a failure, the plan must be dropped.
Result<std::vector<std::string>> revise(Plan& plan, const Revision& revision);

}  // namespace sandboxd::plans
