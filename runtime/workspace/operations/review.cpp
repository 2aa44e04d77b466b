#include "workspace/operations/review.h"

#include "host/repository.h"
#include "telemetry/log.h"
#include "workspace/operations/snapshots.h"

namespace sandboxd {
namespace {

Result<std::vector<std::string>> within_project(const std::vector<std::string>& paths,
                                                const std::string& project) {
  std::vector<std::string> relative;
  for (const std::string& path : paths) {
    const std::string absolute = absolute_path(path, project);
    if (!is_within(absolute, project))
      return invalid(cat("'", path, "' is outside the project, ", project));
    relative.push_back(relative_to(absolute, project));
  }
  return relative;
}

}  // namespace

Result<Changes> review_workspace(const LockedWorkspace& locked, const ChangesRequest& request,
                                 int patch, const WorkerObserver& observer) {
  locked.context.store.reserve.release_if_disk_is_full();
  TRY(locked.begin_use());
  const WorkspaceState& state = locked.state;
  const ReviewParams params{
      .stack = locked.workers.stack(request.policy),
      .paths = TRY(within_project(request.paths, locked.workspace.info().sandbox_path)),
      .with_digest = request.since.empty(),
      .since = request.since,
      .patch_prefix = patch < 0 || state.source().empty() ? "" : path_in_work_tree(state.source())};
  if (!request.since.empty()) TRY(check_snapshot_exists(state, request.since));

  const auto paused = TRY(locked.follower.pause());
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
  ApplyParams params{locked.workers.stack(request.policy), request};
  params.request.paths = TRY(within_project(request.paths, state.source()));

  auto paused = TRY(locked.follower.pause());
  state.set_applying(true);
  auto applied = locked.workers.apply(params, observer);
  // A worker that was killed or cancelled has left its journal.
  log_if_failed(recover_apply(locked));
  state.set_applying(false);
  locked.follower.after_apply();
  if (applied) {
    std::ranges::move(state.warnings(), std::back_inserter(applied->warnings));
    if (applied->conflicts.empty() || request.force) state.clear_added_warnings();
  }
  paused.reset();
  locked.follower.prune_if_due();
  return applied;
}

Result<> recover_apply(const LockedWorkspace& locked) {
  WorkspaceState& state = locked.state;
  const std::string journal = state.folder().apply_journal();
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
