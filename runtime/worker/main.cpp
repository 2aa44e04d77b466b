// sandbox-worker: does one piece of work on files that a workload wrote, inside walls that the
// daemon sets, and exits.

#include <linux/capability.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "base/capabilities.h"
#include "base/landlock.h"
#include "policy/builtin.h"
#include "policy/filter.h"
#include "wire/channel.h"
#include "wire/init_messages.h"
#include "worker/apply.h"
#include "worker/clone.h"
#include "worker/git_index.h"
#include "worker/prune.h"
#include "worker/review.h"
#include "worker/snapshots.h"
#include "worker/transaction.h"

namespace sandboxd {
namespace {

Result<> confine(const Walls& walls) {
  std::vector<Folder> folders;
  std::vector<LandlockGrant> grants;
  for (const bool writable : {false, true}) {
    for (const std::string& path : writable ? walls.writable : walls.readable) {
      auto folder = Folder::open_without_links(path);
      // A source may be gone, and its workspace still be of use.
      if (!folder && folder.error().error_number == ENOENT) continue;
      grants.push_back({folders.emplace_back(TRY(std::move(folder))).get(), writable});
    }
  }
  if (walls.uid) {
    setfsgid(walls.gid);
    setfsuid(*walls.uid);
  }
  prctl(PR_SET_DUMPABLE, 0);
  TRY(forbid_new_privileges());
  // A workload can take every permission off its own files.
  TRY(keep_only_capabilities({CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_CHOWN}));
  if (landlock_version() > 0) TRY(restrict_file_access(grants));
  return confine_with_profile("worker", builtin_worker_profile());
}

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

Result<WorkerReply> serve(const Fd& control) {
  prctl(PR_SET_NAME, "sandbox-worker");
  umask(022);
  const Walls walls = TRY(expect<Walls>(TRY(receive<WorkerRequest>(control)).message));
  Received<WorkerRequest> request = TRY(receive<WorkerRequest>(control));
  TRY(in_context(confine(walls), "the worker cannot confine itself"));
  return carry_out(request, control);
}

}  // namespace

}  // namespace sandboxd

int main() {
  const sandboxd::Fd control(sandboxd::kControlDescriptor);
  const auto reply = sandboxd::serve(control);
  return sandboxd::send<sandboxd::WorkerReply>(control, reply ? *reply : reply.error()) ? 0 : 1;
}
