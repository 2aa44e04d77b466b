// sandbox-worker: performs one operation on files that a workload wrote, with only the permissions
// that the daemon grants, and exits.

#include <sys/file.h>

#include "base/tree/remove_tree.h"
#include "ipc/channel.h"
#include "workspace/protocol/confined_worker.h"
#include "workspace/worker/apply.h"
#include "workspace/worker/checkouts.h"
#include "workspace/worker/clone.h"
#include "workspace/worker/prune.h"
#include "workspace/worker/review.h"
#include "workspace/worker/snapshots.h"
#include "workspace/worker/transaction.h"
#include "workspace/worker/undo.h"
#include "workspace/worker/update/tasks.h"

namespace sandboxd {
namespace {

// A worker of version 0.1.0 may still be finishing, and the daemon does not wait for those.
Result<Folder> lock(const LayerStack& stack) {
  Folder folder = TRY(Folder::open(stack.folder.path));
  TRY(check(flock(folder.get(), LOCK_EX), "lock the workspace"));
  return folder;
}

Result<> recover(const LayerStack& stack, const Fd& control) {
  const Folder locked = TRY(Transaction::lock(stack.record.source));
  for (std::string& note :
       TRY(Transaction::recover(stack.folder.apply_journal(), stack.record.source)))
    TRY(send<WorkerReply>(control, Notice{std::move(note)}));
  return {};
}

Result<Updated> plan_update(const UpdateParams& params, LayerUpdate& update) {
  using Task = UpdateParams::Task;
  switch (params.task) {
    case Task::follow: return follow_source(params, update);
    case Task::revert: return revert_paths(params, update);
    case Task::merge: return merge_workspace(params, update);
    case Task::prepare_undo: return prepare_undo(params, update);
    // Beginning an update has done that.
    case Task::recover: break;
  }
  return Updated{};
}

Result<Updated> update_layer(const UpdateParams& params, std::vector<Fd>& descriptors) {
  LayerUpdate update = TRY(LayerUpdate::begin(
      params, descriptors.empty() ? Folder() : Folder(std::move(descriptors[0]))));
  Result<Updated> result = plan_update(params, update);
  const bool commits =
      result && result->conflicts.empty() && params.task != UpdateParams::Task::recover;
  TRY(commits ? update.commit() : remove_tree(params.stack.folder.incoming()));
  return result;
}

Result<> maintain(const MaintenanceParams& params, const Fd& control) {
  const WorkspaceFolder& folder = params.stack.folder;
  switch (params.task) {
    case Maintenance::recover: return recover(params.stack, control);
    case Maintenance::prune: return prune(params.stack);
    case Maintenance::snapshot: return take_snapshot(folder, params.name);
    case Maintenance::restore: return restore_snapshot(folder, params.name);
    case Maintenance::drop_snapshot: return drop_snapshot(folder, params.name);
    case Maintenance::keep_ancestor: return keep_ancestor(folder, params.name);
    case Maintenance::unpack: return unpack_fork(folder);
    case Maintenance::fork: break;
  }
  return copy_to_fork(folder, params.stack.record.unique_name(), {params.name},
                      params.current_snapshot);
}

Result<WorkerReply> handle(Received<WorkerRequest>& request, const Fd& control) {
  if (const auto* params = request.as<CloneParams>()) {
    return TRY(clone_source(*params, [&](std::string text) {
      return send<WorkerReply>(control, Notice{std::move(text)});
    }));
  }
  if (const auto* params = request.as<ReviewParams>()) {
    // A listing must not wait for an apply.
    const Folder locked = params->is_quick ? Folder() : TRY(lock(params->stack));
    if (!params->since.empty()) return TRY(list_changes_since(*params));
    return TRY(
        list_changes(*params, request.descriptors.empty() ? -1 : request.descriptors[0].get()));
  }
  if (const auto* params = request.as<ApplyParams>()) {
    const Folder locked = TRY(lock(params->stack));
    return TRY(apply_changes(*params, Progress(control)));
  }
  if (const auto* params = request.as<UndoParams>())
    return TRY(undo_in_source(*params, Progress(control)));
  if (const auto* params = request.as<UpdateParams>())
    return TRY(update_layer(*params, request.descriptors));
  if (const auto* params = request.as<CheckoutParams>()) return TRY(reconcile_checkouts(*params));
  if (const auto* params = request.as<MaintenanceParams>()) {
    const Folder locked = TRY(lock(params->stack));
    TRY(maintain(*params, control));
  } else {
    TRY(skip_unshown_entries(TRY(expect<IndexParams>(std::move(request.message)))));
  }
  return Done{};
}

}  // namespace

}  // namespace sandboxd

int main() { return sandboxd::run_confined_worker("sandbox-worker", sandboxd::handle); }
