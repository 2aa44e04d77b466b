#include "workspace/operations/updates.h"

#include "base/tree/remove_tree.h"
#include "telemetry/log.h"
#include "workspace/operations/path_patterns.h"

namespace sandboxd {

namespace {

// The layers that both workspaces once had, or "" if they have only their source in common.
std::string common_ancestor(const WorkspaceState& from, const WorkspaceState& into) {
  const auto ancestor = [](const WorkspaceState& holder, const std::string& name) {
    return join_path(holder.folder().ancestors(), name);
  };
  std::vector<std::string> candidates;
  for (const char* prefix : {"", kForkPoint}) {
    candidates.push_back(ancestor(from, prefix + into.record()->unique_name()));
    candidates.push_back(ancestor(into, prefix + from.record()->unique_name()));
  }
  // Two forks of one workspace have in common what the older one started with.
  const WorkspaceState& older = from.record()->created <= into.record()->created ? from : into;
  for (const std::string& name :
       Folder::open(from.folder().ancestors()).value_or(Folder()).readable_names()) {
    if (name.starts_with(kForkPoint) && path_exists(ancestor(into, name)))
      candidates.push_back(ancestor(older, name));
  }
  const auto found = std::ranges::find_if(candidates, path_exists);
  return found == candidates.end() ? "" : *found;
}

Result<> prepare_update(const LockedWorkspace& locked) {
  locked.context.store.reserve.release_if_disk_is_full();
  TRY(locked.begin_use());
  if (locked.state.record()->is_live()) TRY(locked.state.check_source());
  locked.follower.catch_up();
  return {};
}

}  // namespace

Result<Updated> revert_in_workspace(const LockedWorkspace& locked, const RevertRequest& request) {
  if (request.paths.empty())
    return invalid("there is no path to revert", "name one, or give . for all");
  TRY(prepare_update(locked));
  const UpdateParams params{
      .task = UpdateParams::Task::revert,
      .stack = locked.workers.stack(request.policy),
      .paths = TRY(parse_path_patterns(request.paths, locked.workspace.info().sandbox_path,
                                       request.folder, true))};
  const auto paused = TRY(locked.follower.pause());
  paused->keep_whiteouts();
  Updated reverted = TRY(locked.follower.update(params, *paused));
  reverted.workspace_id = locked.state.id();
  return reverted;
}

Result<Updated> merge_workspaces(Workspace& from, Workspace& into, const MergeRequest& request) {
  if (&from == &into)
    return invalid(from.id() + " cannot be merged into itself", "name two workspaces");
  if (from.state().source() != into.state().source() || from.state().record()->is_damaged()) {
    return invalid(cat(from.id(), " and ", into.id(), " have different sources"),
                   "copy files between them with sandbox-ctl cp");
  }
  // Both locks, and both pauses, are taken in the order of the ids.
  const bool from_is_first = from.id() < into.id();
  const LockedWorkspace first = (from_is_first ? from : into).lock();
  const LockedWorkspace second = (from_is_first ? into : from).lock();
  TRY(prepare_update(first));
  TRY(prepare_update(second));
  const auto first_paused = TRY(first.follower.pause());
  const auto second_paused = TRY(second.follower.pause());
  const LockedWorkspace& giver = from_is_first ? first : second;
  const LockedWorkspace& taker = from_is_first ? second : first;
  PausedWorkspace& paused = from_is_first ? *second_paused : *first_paused;

  paused.keep_whiteouts();
  Updated merged = TRY(taker.follower.update({.task = UpdateParams::Task::merge,
                                              .stack = taker.workers.stack(request.policy),
                                              .from = giver.workers.stack(request.policy),
                                              .ancestor = common_ancestor(giver.state, taker.state),
                                              .is_last = request.is_last},
                                             paused));
  merged.workspace_id = into.id();
  if (!merged.conflicts.empty()) return merged;

  // What was protected in the one stays protected in the other.
  taker.state.update([&](WorkspaceRecord& record) {
    for (const std::string& pattern : giver.state.record()->protect_on_apply) {
      if (std::ranges::count(record.protect_on_apply, pattern) == 0)
        record.protect_on_apply.push_back(pattern);
    }
  });
  taker.update_size();
  taker.state.save();
  if (request.is_last) return merged;
  // Without it, a next merge only meets more conflicts.
  log_if_failed(
      giver.workers.maintain(Maintenance::keep_ancestor, into.state().record()->unique_name(), {}));
  log_if_failed(remove_tree(
      join_path(into.state().folder().ancestors(), from.state().record()->unique_name())));
  return merged;
}

}  // namespace sandboxd
