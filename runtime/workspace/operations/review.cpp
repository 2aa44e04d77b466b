#include "workspace/operations/review.h"

#include "base/files.h"
#include "host/repository.h"
#include "store/formats.h"
#include "telemetry/log.h"
#include "workspace/layers/earlier_baseline.h"
#include "workspace/operations/path_patterns.h"
#include "workspace/operations/snapshots.h"

namespace sandboxd {
namespace {

Result<ApplyJournal> read_journal(const std::string& path) {
  return from_stored<ApplyJournal>(read_file(path, kGiB).value_or(""));
}

// An apply that will be rolled back must not stand between `undo` and the apply before it.
void drop_undo_of(const LockedWorkspace& locked, const ApplyJournal& cut_short) {
  UndoStore& undo = locked.context.store.undo;
  const auto records =
      undo.list([&](const UndoRecord& record) { return record.workspace.id == locked.state.id(); });
  if (records.empty()) return;
  const UndoRecord& last = records.front();
  if (const auto steps = read_journal(undo.folder_of(last.id).steps());
      steps && steps->token == cut_short.token)
    undo.remove(last.id);
}

}  // namespace

Result<Changes> review_workspace(const LockedWorkspace& locked, const ChangesRequest& request,
                                 int patch, const WorkerObserver& observer) {
  locked.context.store.reserve.release_if_disk_is_full();
  TRY(locked.begin_use());
  const WorkspaceState& state = locked.state;
  const ReviewParams params{
      .stack = locked.workers.stack(request.policy),
      .paths = TRY(
          parse_path_patterns(request.paths, locked.workspace.info().sandbox_path, request.folder)),
      .with_digest = request.since.empty(),
      .since = request.since,
      .patch_prefix = patch < 0 || state.source().empty() ? "" : path_in_work_tree(state.source()),
      .for_person = request.for_person,
      .view = request.view};
  if (request.since.empty()) locked.follower.catch_up();
  if (!request.since.empty()) TRY(check_snapshot_exists(state, request.since));

  const bool needs_pause = request.view == ReviewView::none || locked.follower.hides_deletions();
  const auto paused = needs_pause ? TRY(locked.follower.pause()) : nullptr;
  Changes changes = TRY(locked.workers.review(params, patch, observer));
  changes.follows_source = params.stack.record.follows_source();
  std::ranges::move(state.warnings(), std::back_inserter(changes.warnings));
  return changes;
}

Result<Applied> apply_workspace(const LockedWorkspace& locked, const ApplyRequest& request,
                                const WorkerObserver& observer) {
  locked.context.store.reserve.release_if_disk_is_full();
  TRY(locked.begin_use());
  WorkspaceState& state = locked.state;
  if (state.source().empty()) {
    return invalid(state.id() + " has no source to apply to",
                   cat("copy files out with sandbox-ctl cp ", state.id(), ":PATH DEST"));
  }
  TRY(state.check_source());
  ApplyParams params{locked.workers.stack(request.policy), request,
                     TRY(parse_path_patterns(request.paths, state.source(), request.folder))};
  locked.follower.catch_up();
  auto paused = TRY(locked.follower.pause());
  UndoStore& undo = locked.context.store.undo;
  const bool keeps_undo = !request.dry_run && locked.context.store.reserve.has_room_to_spare();
  const auto undo_id = keeps_undo ? undo.reserve() : invalid("it is not kept");
  if (undo_id) params.undo = undo.folder_of(*undo_id);
  params.most_undo_bytes = undo.limits().bytes;
  state.set_applying(true);
  auto applied = locked.workers.apply(params, observer);
  // A worker that was killed or cancelled may have come to its end first.
  if (undo_id) undo.add(*undo_id);
  log_if_failed(recover_apply(locked));
  state.set_applying(false);
  if (request.dry_run) return applied;
  undo.trim();
  locked.follower.after_apply(*paused);
  if (applied && applied->count + applied->branches.size() > 0) {
    state.update([](WorkspaceRecord& record) { record.last_applied = unix_milliseconds(); });
    if (!request.is_automatic && !request.is_last) state.save();
  }
  if (applied) {
    std::ranges::move(state.warnings(), std::back_inserter(applied->warnings));
    if (applied->conflicts.empty() || request.force) state.clear_added_warnings();
  }
  paused.reset();
  if (!request.is_last) locked.follower.prune_if_due();
  return applied;
}

std::vector<std::string> describe_for_shell(const BothChanged& paths, const std::string& id) {
  std::vector<std::string> notes;
  if (!paths.merged.empty())
    notes.push_back("merged the source's edits into the workspace's: " + join(paths.merged, ", "));
  if (paths.shadowed.empty()) return notes;
  notes.push_back("these have changed in the source too, and the workspace sees its own: " +
                  join(paths.shadowed, ", "));
  if (paths.has_overlapping_files())
    notes.back() += cat("; take the source's with sandbox-ctl revert ", id,
                        " PATH, or the workspace's with sandbox-ctl apply ", id, " PATH --force");
  return notes;
}

Result<> recover_apply(const LockedWorkspace& locked) {
  WorkspaceState& state = locked.state;
  const std::string journal = state.folder().apply_journal();
  const auto cut_short = read_journal(journal);
  if (cut_short && cut_short->phase == ApplyJournal::Phase::done) {
    TRY(drop_earlier_baseline(state.folder()));
  } else {
    TRY(restore_earlier_baseline(state.folder()));
    if (cut_short) drop_undo_of(locked, *cut_short);
  }
  if (!path_exists(journal) || !path_exists(state.source())) return {};
  const WorkerObserver observer{.on_notice = [&](const Notice& notice) {
    state.journal({.type = "apply", .summary = notice.text});
    state.add_warning(notice.text);
  }};
  auto recovered = in_context(locked.workers.maintain(Maintenance::recover, "", observer),
                              "an apply of ", state.id(), " was cut short");
  if (!recovered && recovered.error().remedy.empty())
    recovered.error().remedy =
        cat("mend that and try again, or delete ", journal, " to leave it half done");
  state.journal({.type = "apply",
                 .summary = recovered ? "finished or rolled back an apply that was cut short"
                                      : recovered.error().message,
                 .success = recovered.has_value()});
  return recovered;
}

}  // namespace sandboxd
