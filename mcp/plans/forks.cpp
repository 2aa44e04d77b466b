#include "mcp/plans/forks.h"

#include "base/names.h"

namespace sandboxd::plans {

bool make_fork(const Fd& connection, const Plan& plan, Task& task) {
  const auto fork = call<WorkspaceInfo>(
      connection,
      CreateWorkspaceRequest{.workspace_id = random_id(plan.id), .fork_of = plan.workspace_id});
  if (fork) task.outcome = {.attempts = 1, .fork = fork->id};
  return fork.has_value();
}

void remove_fork(const Fd& connection, Task& task) {
  if (!task.outcome.fork.empty())
    best_effort(
        call<Removed>(connection, RemoveWorkspaceRequest{std::exchange(task.outcome.fork, {})}));
}

bool counts_from_fork(const Fd& connection, const Attempt& attempt) {
  if (attempt.outcome.error) return attempt.outcome.return_code.has_value();
  if (attempt.job_ids.empty()) return true;
  const auto status = call<Status>(connection, StatusRequest{});
  return status && std::ranges::none_of(status->workspaces, [&](const WorkspaceInfo& workspace) {
           return workspace.id == attempt.outcome.fork && workspace.jobs > 0;
         });
}

}  // namespace sandboxd::plans
