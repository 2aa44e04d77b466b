// sandbox-worker: does one piece of work on files that a workload wrote, inside walls that the
// daemon sets, and exits.

#include <sys/file.h>

#include "wire/channel.h"
#include "worker/apply.h"
#include "worker/clone.h"
#include "worker/git_index.h"
#include "worker/prune.h"
#include "worker/review.h"
#include "worker/snapshots.h"
#include "worker/transaction.h"
#include "workspace/walls.h"

namespace sandboxd {
namespace {

// The worker of a daemon that was killed may still be finishing.
Result<Folder> lock(const Stack& stack) {
  Folder folder = TRY(Folder::open(stack.folder.path));
  TRY(check(flock(folder.get(), LOCK_EX), "lock the workspace"));
  return folder;
}

Result<> keep_up(const UpkeepOrder& order) {
  const WorkspaceFolder& folder = order.stack.folder;
  switch (order.task) {
    case Upkeep::recover: return Transaction::recover(folder.apply_journal());
    case Upkeep::prune: return prune(order.stack);
    case Upkeep::snapshot: return take_snapshot(folder, order.name);
    case Upkeep::restore: return restore_snapshot(folder, order.name);
    case Upkeep::drop_snapshot: return drop_snapshot(folder, order.name);
    case Upkeep::fork: break;
  }
  return copy_changes(folder, {order.name});
}

Result<WorkerReply> carry_out(Received<WorkerRequest>& request, const Fd& control) {
  if (const auto* order = request.as<CloneOrder>()) {
    return TRY(clone_source(*order, [&](std::string text) {
      return send<WorkerReply>(control, Notice{std::move(text)});
    }));
  }
  if (const auto* order = request.as<ReviewOrder>()) {
    const Folder locked = TRY(lock(order->stack));
    if (!order->since.empty()) return TRY(list_changes_since(*order));
    return TRY(
        list_changes(*order, request.descriptors.empty() ? -1 : request.descriptors[0].get()));
  }
  if (const auto* order = request.as<ApplyOrder>()) {
    const Folder locked = TRY(lock(order->stack));
    return TRY(apply_changes(*order));
  }
  if (const auto* order = request.as<UpkeepOrder>()) {
    const Folder locked = TRY(lock(order->stack));
    TRY(keep_up(*order));
  } else {
    TRY(skip_unshown_entries(TRY(expect<IndexOrder>(std::move(request.message)))));
  }
  return Done{};
}

}  // namespace

}  // namespace sandboxd

int main() { return sandboxd::work_within_walls("sandbox-worker", sandboxd::carry_out); }
