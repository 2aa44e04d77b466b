#include "workspace/undoer.h"

#include "telemetry/audit.h"
#include "telemetry/log.h"
#include "workspace/layers/earlier_baseline.h"
#include "workspace/operations/review.h"

namespace sandboxd {

Result<UndoRecord> Undoer::last_apply(const UndoRequest& request) const {
  const std::string& id = request.workspace_id;
  store_.trim();
  const std::vector<UndoRecord> records = store_.list([&](const UndoRecord& record) {
    const WorkspaceRecord& workspace = record.workspace;
    if (!id.empty()) return workspace.id == id;
    return !workspace.source.empty() &&
           (request.project.empty() ? is_within(request.folder, workspace.source)
                                    : is_within(workspace.source, request.project));
  });
  if (records.empty()) {
    return fail(ErrorKind::not_found,
                id.empty() ? "there is no apply to undo in " + request.folder
                           : cat("there is no apply of '", id, "' to undo"),
                cat("each is kept for ", format_duration(store_.limits().retention),
                    ", within max_undo_disk; sandbox-ctl history --type apply lists all"));
  }
  // The first of the largest is the newest in the nearest folder.
  const UndoRecord& last = *std::ranges::max_element(records, {}, [&](const UndoRecord& record) {
    return request.project.empty() ? record.workspace.source.size() : 0;
  });
  if (last.problem.empty()) return last;
  return fail(
      ErrorKind::resource_limit,
      cat("the last apply of ", last.workspace.id, " cannot be undone, since ", last.problem),
      "restore its files from git or a backup");
}

Result<std::shared_ptr<Workspace>> Undoer::make_again(WorkspaceRecord record) {
  if (table_.find(record.id)) record.id = random_id("ws");
  // A clone's frozen copy may be gone, and a lasting workspace may have a successor.
  record.bases.clear();
  record.git_bases.clear();
  record.default_for.reset();
  record.is_for_project = false;
  record.last_applied = 0;
  record.source_time = next_file_time();
  auto workspace = TRY(factory_.create_live(std::move(record))).workspace;
  workspace->state().journal({.type = "lifecycle", .summary = "created again by an undo"});
  return workspace;
}

Result<Updated> Undoer::undo_in(const LockedWorkspace& locked, const UndoRecord& record,
                                const WorkerObserver& observer) const {
  locked.context.store.reserve.release_if_disk_is_full();
  TRY(locked.begin_use());
  TRY(locked.state.check_source());
  locked.follower.catch_up();
  UndoParams params{locked.workers.stack({}), store_.folder_of(record.id), true};
  const auto paused = TRY(locked.follower.pause());
  Updated undone = TRY(locked.workers.undo(params, observer));
  if (!undone.conflicts.empty()) return undone;

  const auto take_back = [&]() -> Result<Updated> {
    // The workspace gets the changes before the source loses them, so a kill between the two loses
    // none.
    if (locked.state.record()->is_live()) {
      paused->keep_whiteouts();
      TRY(keep_earlier_baseline(locked.state.folder()));
      TRY(locked.follower.update(
          {.task = UpdateParams::Task::prepare_undo, .stack = params.stack, .undo = params.undo},
          *paused));
    }
    params.only_checks = false;
    locked.state.set_applying(true);
    return locked.workers.undo(params, observer);
  };
  auto outcome = take_back();
  log_if_failed(recover_apply(locked));
  locked.state.set_applying(false);
  locked.follower.after_undo();
  locked.update_size();
  locked.state.save();
  return outcome;
}

Result<Updated> Undoer::undo(const UndoRequest& request, const WorkerObserver& observer) {
  const std::scoped_lock lock(mutex_);
  UndoRecord record = TRY(last_apply(request));
  auto workspace = table_.find(record.workspace.id);
  const bool is_gone =
      !workspace || workspace->state().record()->created != record.workspace.created;
  if (is_gone) workspace = TRY(make_again(record.workspace));

  auto undone = [&]() -> Result<Updated> {
    const LockedWorkspace locked = workspace->lock();
    // Another apply may have held the lock, and they must be taken back in order.
    if (!is_gone)
      record =
          TRY(last_apply({.workspace_id = workspace->id(), .project = record.workspace.source}));
    return undo_in(locked, record, observer);
  }();
  if (undone && undone->conflicts.empty()) store_.remove(record.id);
  if (is_gone && undone && !undone->conflicts.empty())
    best_effort(collector_.remove(*workspace, Removal::if_unused_since_first_run));
  if (undone) undone->workspace_id = workspace->id();
  workspace->state().journal(update_entry("apply", "undid", undone), kLocalOwner);
  return undone;
}

}  // namespace sandboxd
