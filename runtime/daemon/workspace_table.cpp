#include "daemon/workspace_table.h"

#include "daemon/log.h"

namespace sandboxd {

Result<> WorkspaceTable::load() {
  std::vector<Error> problems;
  for (WorkspaceRecord& record : TRY(store_.load_all(problems))) add(std::move(record));
  for (const Error& problem : problems) log_warning(problem.describe());
  return {};
}

std::shared_ptr<Workspace> WorkspaceTable::add(WorkspaceRecord record) {
  auto workspace = std::make_shared<Workspace>(host_, planner_, store_, std::move(record));
  workspaces_[workspace->record().id] = workspace;
  return workspace;
}

std::vector<std::shared_ptr<Workspace>> WorkspaceTable::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Workspace>> list;
  list.reserve(workspaces_.size());
  for (const auto& [id, workspace] : workspaces_) list.push_back(workspace);
  return list;
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::find(const std::string& id,
                                                        const Access& access) const {
  TRY(check_workspace_id(id));
  const std::scoped_lock lock(mutex_);
  const auto found = workspaces_.find(id);
  if (found != workspaces_.end() && access.may_use(found->second->record())) return found->second;
  return fail(ErrorKind::not_found, cat("there is no workspace '", id, "'"),
              access.ceiling ? "get_sandbox_status lists them" : "sandbox-ctl status lists them");
}

std::vector<std::shared_ptr<Workspace>> WorkspaceTable::visible_to(const Access& access) const {
  auto list = all();
  std::erase_if(list, [&](const auto& workspace) { return !access.may_use(workspace->record()); });
  return list;
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::default_for(
    const DefaultWorkspaceRequest& request, const Access& access) {
  const std::vector<std::string>& roots = access.ceiling->roots;
  const bool has_project =
      !roots.empty() && can_be_project(roots.front(), access.ceiling->caller.home);
  const WorkspaceRecord wanted{.id = random_id("ws"),
                               .owner = access.owner,
                               .source = has_project ? roots.front() : "",
                               .default_for = to_valid_utf8(request.client.substr(0, 200))};
  // A server that has just exited may still seem to hold its workspace.
  const Clock::time_point patience = Clock::now() + Millis(200);
  std::unique_lock lock(mutex_);
  while (true) {
    std::shared_ptr<Workspace> chosen;
    bool held_by_another = false;
    for (const auto& [id, workspace] : workspaces_) {
      const WorkspaceRecord& record = workspace->record();
      if (std::tie(record.owner, record.source, record.default_for) !=
          std::tie(wanted.owner, wanted.source, wanted.default_for)) {
        continue;
      }
      const auto holder = holders_[id].lock();
      if (holder == access.presence) return workspace;
      held_by_another = held_by_another || holder;
      const bool older = !chosen || (chosen->record().id != request.preferred &&
                                     record.created < chosen->record().created);
      if (!holder && (older || id == request.preferred)) chosen = workspace;
    }
    if (!chosen && held_by_another && Clock::now() < patience) {
      lock.unlock();
      std::this_thread::sleep_for(Millis(10));
      lock.lock();
      continue;
    }
    if (!chosen) {
      TRY(store_.create(wanted));
      chosen = add(wanted);
    }
    holders_[chosen->record().id] = access.presence;
    return chosen;
  }
}

Result<std::shared_ptr<Sandbox>> WorkspaceTable::enter(Workspace& workspace, const Caller& caller,
                                                       const Access& access) {
  if (!workspace.running()) TRY(make_room());
  return workspace.enter(caller, access.presence);
}

Result<> WorkspaceTable::make_room() {
  if (running() < host_.config.max_live_workspaces) return {};
  std::shared_ptr<Workspace> oldest;
  Clock::time_point oldest_use = kNever;
  for (const auto& workspace : all()) {
    if (const auto since = workspace->idle_since(true); since && *since < oldest_use) {
      oldest = workspace;
      oldest_use = *since;
    }
  }
  if (!oldest) {
    return fail(
        ErrorKind::resource_limit,
        cat(count_of(host_.config.max_live_workspaces, "workspace"), " already run commands"),
        "stop one, or raise the setting max_live_workspaces");
  }
  oldest->stop();
  return {};
}

void WorkspaceTable::stop_idle() {
  for (const auto& workspace : all()) {
    const auto since = workspace->idle_since(false);
    if (since && Clock::now() - *since >= host_.config.workspace_idle_timeout) workspace->stop();
  }
}

void WorkspaceTable::stop_all() {
  for (const auto& workspace : all()) workspace->stop();
}

std::size_t WorkspaceTable::running() const {
  return static_cast<std::size_t>(std::ranges::count_if(all(), &Workspace::running));
}

}  // namespace sandboxd
