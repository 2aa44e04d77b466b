// sandbox-worker: does one piece of work on files that a workload wrote, inside walls that the
// daemon sets, and exits.

#include <sys/file.h>

#include "wire/channel.h"
#include "worker/apply.h"
#include "worker/checkouts.h"
#include "worker/clone.h"
#include "worker/prune.h"
#include "worker/review.h"
#include "worker/snapshots.h"
#include "worker/transaction.h"
#include "workspace/walls.h"

namespace sandboxd {
namespace {

// A worker of version 0.1.0 may still be finishing, and the daemon does not wait for those.
Result<Folder> lock(const Stack& stack) {
  Folder folder = TRY(Folder::open(stack.folder.path));
  TRY(check(flock(folder.get(), LOCK_EX), "lock the workspace"));
  return folder;
}

Result<> recover(const Stack& stack, const Fd& control) {
  const Folder locked = TRY(Transaction::lock(stack.record.source));
  for (std::string& note :
       TRY(Transaction::recover(stack.folder.apply_journal(), stack.record.source)))
    TRY(send<WorkerReply>(control, Notice{std::move(note)}));
  return {};
}

Result<> keep_up(const UpkeepOrder& order, const Fd& control) {
  const WorkspaceFolder& folder = order.stack.folder;
  switch (order.task) {
    case Upkeep::recover: return recover(order.stack, control);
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
  if (const auto* order = request.as<CheckoutOrder>()) return TRY(settle_checkouts(*order));
  if (const auto* order = request.as<UpkeepOrder>()) {
    const Folder locked = TRY(lock(order->stack));
    TRY(keep_up(*order, control));
  } else {
    TRY(skip_unshown_entries(TRY(expect<IndexOrder>(std::move(request.message)))));
  }
  return Done{};
}

}  // namespace

}  // namespace sandboxd

int main() { return sandboxd::work_within_walls("sandbox-worker", sandboxd::carry_out); }
