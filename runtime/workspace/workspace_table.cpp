#include "workspace/workspace_table.h"

#include "base/tree/remove_tree.h"
#include "store/power_cuts.h"
#include "telemetry/log.h"
#include "workspace/operations/review.h"

namespace sandboxd {

Result<> WorkspaceTable::load() {
  Store& store = context_.store;
  WorkspaceStore::Loaded loaded = TRY(store.workspaces.load_all());
  for (const std::string& path : loaded.remains) log_if_failed(remove_tree(path));

  const std::optional<std::int64_t> interrupted = store.workspaces.interrupted_at();
  // The margin is there because file times are coarser than the clock.
  const auto may_be_unsynced = [&](std::int64_t time) {
    return interrupted && time >= *interrupted - 100;
  };
  for (WorkspaceRecord& record : loaded.records) {
    if (may_be_unsynced(record.last_used)) {
      TRY(note_power_cut(store.workspaces.folder_of(record.id)));
      if (!std::exchange(record.maybe_incomplete, true)) TRY(store.workspaces.save(record));
    }
    const auto workspace = insert(std::move(record));
    if (const auto problem = loaded.problems.find(workspace->id());
        problem != loaded.problems.end()) {
      log_warning(printable(problem->second));
      workspace->state().add_warning(problem->second);
    }
    const LockedWorkspace locked = workspace->lock();
    // A worker that recovers may itself be killed, which leaves its journal for a second one.
    if (!locked.workers.recover_update()) log_if_failed(locked.workers.recover_update());
    if (!recover_apply(locked)) log_if_failed(recover_apply(locked));
  }
  if (!interrupted) return {};
  for (BaseRecord& base : store.bases.list()) {
    if (may_be_unsynced(base.created) && std::exchange(base.reusable, false))
      TRY(store.bases.save(base));
  }
  store.workspaces.sync_and_unmark();
  return {};
}

std::shared_ptr<Workspace> WorkspaceTable::insert(WorkspaceRecord record,
                                                  std::shared_ptr<Sandbox> first_run) {
  auto workspace = std::make_shared<Workspace>(context_, std::move(record), std::move(first_run));
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Workspace>& listed = workspaces_[workspace->id()];
  if (!listed || listed->phase() == Workspace::Phase::removed) listed = std::move(workspace);
  return listed;
}

void WorkspaceTable::erase(const Workspace& workspace) {
  const std::scoped_lock lock(mutex_);
  // Another workspace may have taken the id, which is free from the moment that the folder is gone.
  const auto found = workspaces_.find(workspace.id());
  if (found != workspaces_.end() && found->second.get() == &workspace) workspaces_.erase(found);
}

std::shared_ptr<Workspace> WorkspaceTable::find(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = workspaces_.find(id);
  return found == workspaces_.end() ? nullptr : found->second;
}

Workspaces WorkspaceTable::all() const {
  const std::scoped_lock lock(mutex_);
  Workspaces list;
  list.reserve(workspaces_.size());
  for (const auto& [id, workspace] : workspaces_) list.push_back(workspace);
  return list;
}

Workspaces WorkspaceTable::owned_by(const std::string& owner) const {
  Workspaces list = all();
  std::erase_if(list, [&](const auto& workspace) { return workspace->state().owner() != owner; });
  return list;
}

std::size_t WorkspaceTable::running() const {
  return static_cast<std::size_t>(std::ranges::count_if(all(), &Workspace::running));
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::latest_in(const std::string& folder,
                                                             const std::string& owner,
                                                             bool skips_lasting) const {
  std::shared_ptr<Workspace> latest;
  std::pair<std::size_t, std::int64_t> best;
  for (const auto& workspace : owned_by(owner)) {
    const auto record = workspace->state().record();
    const bool is_here =
        record->source.empty() ? record->started_in == folder : is_within(folder, record->source);
    if (!is_here || workspace->phase() == Workspace::Phase::first_run ||
        (skips_lasting && record->is_for_project))
      continue;
    if (const std::pair rank{record->source.empty() ? folder.size() : record->source.size(),
                             record->last_used};
        rank > best) {
      latest = workspace;
      best = rank;
    }
  }
  if (latest) return latest;
  return fail(ErrorKind::not_found, folder + " has no workspace to continue in",
              "run without --continue, or see sandbox-ctl list");
}

}  // namespace sandboxd
