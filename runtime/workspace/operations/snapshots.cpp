#include "workspace/operations/snapshots.h"

#include "store/power_cuts.h"
#include "workspace/operations/lifecycle.h"

namespace sandboxd {
namespace {

bool has_snapshot(const WorkspaceState& state, const std::string& name) {
  return std::ranges::count(state.folder().list_snapshots(), name, &SnapshotInfo::name) > 0;
}

std::string next_free_name(const WorkspaceState& state) {
  std::uint64_t last = 0;
  for (const SnapshotInfo& snapshot : state.folder().list_snapshots())
    last = std::max<std::uint64_t>(last, parse_number<std::uint32_t>(snapshot.name).value_or(0));
  return cat(last + 1);
}

Result<> create_snapshot(const LockedWorkspace& locked, const std::string& name,
                         const WorkerObserver& observer) {
  if (has_snapshot(locked.state, name)) {
    return fail(ErrorKind::conflict,
                cat(locked.state.id(), " has a snapshot called '", name, "' already"),
                "choose another name, or delete that one");
  }
  TRY(sync_bases(locked.context.store.bases, *locked.state.record()));
  const auto paused = TRY(locked.follower.pause());
  locked.usage.snapshot.clear();
  if (locked.sandbox) locked.sandbox->changes().since(locked.usage.at_snapshot);
  TRY(locked.workers.maintain(Maintenance::snapshot, name, observer));
  locked.usage.snapshot = name;
  return {};
}

Result<> go_back_to(const LockedWorkspace& locked, const std::string& name,
                    const WorkerObserver& observer) {
  stop_workspace(locked);
  auto restored = locked.workers.maintain(Maintenance::restore, name, observer);
  // A worker that failed may still have swapped the files.
  locked.follower.after_restore();
  locked.update_size();
  return restored;
}

}  // namespace

Result<> check_snapshot_exists(const WorkspaceState& state, const std::string& name) {
  if (has_snapshot(state, name)) return {};
  return fail(ErrorKind::not_found, cat(state.id(), " has no snapshot called '", name, "'"),
              "list the snapshots to see them");
}

Result<std::string> change_snapshots(const LockedWorkspace& locked, const SnapshotRequest& request,
                                     const WorkerObserver& observer) {
  TRY(locked.begin_use());
  const bool creates = request.action == SnapshotAction::create;
  std::string name = creates && request.name.empty() ? next_free_name(locked.state) : request.name;
  if (name.empty())
    return invalid("the snapshot's name is missing", "list the snapshots to see them");
  TRY(check_name(name));
  if (!creates) TRY(check_snapshot_exists(locked.state, name));
  if (request.action == SnapshotAction::restore) {
    TRY(go_back_to(locked, name, observer));
    return name;
  }
  TRY(locked.update_size_after([&] {
    return creates ? create_snapshot(locked, name, observer)
                   : locked.workers.maintain(Maintenance::drop_snapshot, name, observer);
  }));
  return name;
}

Result<> copy_to_fork(const LockedWorkspace& locked, const WorkspaceFolder& fork,
                      const WorkerObserver& observer) {
  TRY(locked.begin_use());
  const auto paused = TRY(locked.follower.pause());
  // A process may have written through a mapping, which raises no event.
  ChangeRecord::Cursor cursor = locked.usage.at_snapshot;
  const bool is_current = locked.sandbox && locked.sandbox->changes().since(cursor).empty() &&
                          !locked.sandbox->holds_files_for_writing();
  return locked.workers.maintain(Maintenance::fork, fork.path, observer,
                                 is_current ? locked.usage.snapshot : "");
}

}  // namespace sandboxd
