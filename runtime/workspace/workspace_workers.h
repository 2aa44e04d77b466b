#pragma once

#include "workspace/context.h"
#include "workspace/follow/paused_workspace.h"
#include "workspace/workspace_sandbox.h"
#include "workspace/workspace_state.h"

namespace sandboxd {

// Runs workers on one workspace's files, with no more permissions than each needs.
class WorkspaceWorkers {
 public:
  WorkspaceWorkers(const WorkspaceContext& context, const WorkspaceState& state,
                   const WorkspaceSandbox& sandbox)
      : launcher_(context.workers), layers_(context.layers), state_(state), sandbox_(sandbox) {}

  [[nodiscard]] LayerStack stack(const Policy& policy) const {
    return layers_.stack_of(*state_.record(), state_.folder(), policy);
  }

  // `patch` is a file to write the patch to, or -1.
  Result<Changes> review(const ReviewParams& params, int patch,
                         const WorkerObserver& observer) const;
  Result<Applied> apply(const ApplyParams& params, const WorkerObserver& observer) const;
  Result<Updated> undo(const UndoParams& params, const WorkerObserver& observer) const;
  // It fills in what the worker must know of the sandbox, and remounts that. If the worker is cut
  // short and its work cannot be finished, the sandbox is killed.
  Result<Updated> update(UpdateParams params, const PausedWorkspace& paused) const;
  // Finishes an update that was cut short, if there is one.
  [[nodiscard]] Result<> recover_update() const;

  // These two use the policy that the sandbox was last built with, and fill in the stack.
  Result<> maintain(Maintenance task, const std::string& name, const WorkerObserver& observer,
                    const std::string& current_snapshot = {}) const;
  Result<CheckoutOwnership> reconcile_checkouts(CheckoutParams params) const;

 private:
  [[nodiscard]] WorkerPermissions permissions_to_write(const LayerStack& files,
                                                       bool writes_source) const;

  const WorkerLauncher& launcher_;
  const LayerResolver& layers_;
  const WorkspaceState& state_;
  const WorkspaceSandbox& sandbox_;
};

}  // namespace sandboxd
