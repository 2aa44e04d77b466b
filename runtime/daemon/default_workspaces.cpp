#include "daemon/default_workspaces.h"

namespace sandboxd {

DefaultWorkspaces::Choice DefaultWorkspaces::choose(const WorkspaceRecord& wanted,
                                                    const std::string& preferred,
                                                    const Lease& session) {
  std::erase_if(holders_, [](const auto& entry) { return !entry.second.is_held(); });
  Choice choice;
  std::shared_ptr<Workspace>& chosen = choice.workspace;
  for (const auto& workspace : table_.owned_by(wanted.owner)) {
    const auto record = workspace->state().record();
    if (record->source != wanted.source || record->default_for != wanted.default_for) continue;
    const Lease holder = holders_[record->id].share();
    if (holder == session) return {workspace};
    if (holder) {
      choice.one_is_held_by_another = true;
    } else if (!chosen || record->id == preferred ||
               (chosen->id() != preferred && record->created < chosen->state().record()->created)) {
      chosen = workspace;
    }
  }
  return choice;
}

Result<std::shared_ptr<Workspace>> DefaultWorkspaces::create(const WorkspaceRecord& wanted,
                                                             const Access& access) {
  const Caller& caller = access.ceiling->caller;
  const Quotas::Reservation place =
      TRY(quotas_.reserve_workspace(wanted.owner, access.remedies().too_many_workspaces));
  WorkspaceRecord record = WorkspaceFactory::new_record(wanted.source, caller.home, caller.policy);
  record.id = wanted.id;
  record.owner = wanted.owner;
  record.default_for = wanted.default_for;
  record.git_user = caller.git_user;
  auto workspace = TRY(factory_.create_live(std::move(record))).workspace;
  workspace->state().journal(
      {.type = "lifecycle", .summary = "created for " + wanted.default_for.value_or("")});
  return workspace;
}

Result<std::shared_ptr<Workspace>> DefaultWorkspaces::find_or_create(
    const DefaultWorkspaceRequest& request, const Access& access) {
  const std::vector<std::string>& roots = access.ceiling->roots;
  const bool has_project =
      !roots.empty() && can_be_project(roots.front(), access.ceiling->caller.home);
  const WorkspaceRecord wanted{.id = random_handle("ws"),
                               .owner = access.owner(),
                               .source = has_project ? roots.front() : "",
                               .default_for = request.client.substr(0, 200)};

  // The connections of a server that has just exited may not have been closed yet.
  const Clock::time_point patience = Clock::now() + Millis(200);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return std::ranges::count(creating_, access.session) == 0; });
    const Choice choice = choose(wanted, request.preferred, access.session);
    if (choice.workspace) {
      holders_[choice.workspace->id()] = Lease::Observer(access.session);
      return choice.workspace;
    }
    if (request.only_finds)
      return fail(choice.one_is_held_by_another ? ErrorKind::conflict : ErrorKind::not_found,
                  "no default workspace is free");
    if (!choice.one_is_held_by_another || Clock::now() >= patience) break;
    changed_.wait_until(lock, patience);
  }

  // It is held before it is listed, so that no other session can take it.
  holders_[wanted.id] = Lease::Observer(access.session);
  creating_.push_back(access.session);
  lock.unlock();
  auto created = create(wanted, access);
  lock.lock();
  std::erase(creating_, access.session);
  changed_.notify_all();
  return created;
}

void DefaultWorkspaces::on_disconnect() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
}

}  // namespace sandboxd
