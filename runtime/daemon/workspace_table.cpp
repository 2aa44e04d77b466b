#include "daemon/workspace_table.h"

#include "base/file_time.h"
#include "base/remove_tree.h"
#include "daemon/log.h"
#include "workspace/repository.h"

namespace sandboxd {

namespace {

constexpr std::chrono::hours kUnusedBaseLifetime{1};

}  // namespace

Result<> WorkspaceTable::load() {
  WorkspaceStore::Loaded loaded = TRY(host_.store.load_all());

  for (const std::string& path : loaded.remains) log_if_failed(remove_tree(path));

  const std::optional<std::int64_t> interrupted = host_.store.interrupted_at();
  // File times are coarser than the clock.
  const auto is_suspect = [&](std::int64_t time) {
    return interrupted && time >= *interrupted - 100;
  };
  for (WorkspaceRecord& record : loaded.records) {
    if (is_suspect(record.last_used) && !std::exchange(record.maybe_incomplete, true))
      TRY(host_.store.save(record));
    const auto workspace = list(std::move(record));
    if (const auto problem = loaded.problems.find(workspace->id());
        problem != loaded.problems.end()) {
      log_warning(printable(problem->second));
      workspace->add_warning(problem->second);
    }
    log_if_failed(workspace->recover());
  }
  for (BaseRecord& base : interrupted ? host_.bases.list() : std::vector<BaseRecord>{}) {
    if (is_suspect(base.created) && std::exchange(base.reusable, false))
      TRY(host_.bases.save(base));
  }
  if (interrupted) host_.store.sync_and_unmark();
  host_.background.post([this] { keep_house(); });
  return {};
}

std::shared_ptr<Workspace> WorkspaceTable::list(WorkspaceRecord record,
                                                std::shared_ptr<Sandbox> first_run) {
  auto workspace =
      std::make_shared<Workspace>(host_, planner_, std::move(record), std::move(first_run));
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Workspace>& listed = workspaces_[workspace->id()];
  if (!listed || listed->was_removed()) listed = std::move(workspace);
  return listed;
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::add(WorkspaceRecord record, const Fill& fill) {
  if (record.id.empty()) record.id = random_id("ws");
  const Quotas::Reservation place = TRY(quotas_.reserve_workspace(record.owner));
  TRY(host_.store.mark_unsynced());
  const WorkspaceFolder folder = TRY(host_.store.reserve(record.id));
  auto outcome = fill(record, folder);
  if (const auto made = Folder::open(folder.path)) record.bytes = measure_whole_tree(*made).bytes;
  record.last_used = unix_milliseconds();
  if (outcome) outcome = host_.store.save(record);
  if (outcome) return list(std::move(record));
  log_if_failed(host_.store.remove(record.id));
  return fail(outcome.error());
}

Result<Removed> WorkspaceTable::remove(Workspace& workspace, Workspace::Removal when) {
  Removed removed{{workspace.id()}, workspace.bytes()};
  TRY(workspace.remove(when));
  {
    const std::scoped_lock lock(mutex_);
    // Its id is free from the moment that its folder is gone.
    const auto found = workspaces_.find(workspace.id());
    if (found != workspaces_.end() && found->second.get() == &workspace) workspaces_.erase(found);
  }
  removed.bytes += remove_unused_bases(kUnusedBaseLifetime);
  return removed;
}

std::uint64_t WorkspaceTable::remove_unused_bases(Millis least_age) {
  const auto in_use = [this] {
    std::set<std::string> ids;
    for (const auto& workspace : all()) {
      const WorkspaceRecord record = workspace->record();
      ids.insert(record.bases.begin(), record.bases.end());
      ids.insert(record.git_bases.begin(), record.git_bases.end());
      // If it may be a clone, and its record is mended, it may need any that is older than it.
      if (!record.is_damaged() || path_exists(host_.store.folder_of(record.id).baseline()))
        continue;
      for (const BaseRecord& base : host_.bases.list()) {
        if (base.created <= record.created) ids.insert(base.id);
      }
    }
    return ids;
  };
  return clones_.remove_unused(in_use, least_age);
}

Removed WorkspaceTable::collect(bool thoroughly) {
  Removed total;
  for (const auto& workspace : all()) {
    if (!workspace->has_expired() || (workspace->running() && !workspace->idle_since(true)))
      continue;
    const auto removed = remove(*workspace, Workspace::Removal::if_expired);
    if (!removed) log_warning(removed.error().describe());
    if (removed) total.workspace_ids.push_back(workspace->id());
    if (removed) total.bytes += removed->bytes;
  }
  log_if_failed(host_.images.sweep());
  total.bytes += remove_unused_bases(thoroughly ? Millis(0) : kUnusedBaseLifetime);
  return total;
}

Result<> WorkspaceTable::check_room(const std::string& owner) {
  const auto room = room_left(owner);
  return room ? Result<>() : fail(room.error());
}

Result<std::uint64_t> WorkspaceTable::room_left(const std::string& owner, bool reclaims) {
  const auto used = [&] {
    std::uint64_t bytes = 0;
    // Walking another owner's files would let them slow this one down.
    for (const auto& workspace : all()) {
      const WorkspaceInfo info = workspace->info();
      bytes += info.owner == owner ? workspace->bytes() : info.bytes;
    }
    for (const BaseRecord& base : host_.bases.list()) bytes += base.bytes;
    std::set<std::string> digests;
    for (const ImageInfo& image : host_.images.list())
      bytes += digests.insert(image.digest).second ? image.bytes : 0;
    return bytes;
  };
  const std::uint64_t most = host_.config.max_total_disk;
  std::uint64_t bytes = used();
  if (bytes >= most && reclaims) bytes -= std::min(bytes, remove_unused_bases(Millis(0)));
  if (bytes < most) return std::min(most - bytes, TRY(quotas_.disk_left(owner)));
  return fail(ErrorKind::resource_limit,
              cat("workspaces and images take ", format_size(bytes), ", and max_total_disk is ",
                  format_size(most)),
              "remove some with sandbox-ctl rm, or raise that setting");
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
  TRY(check_name(id));
  const std::scoped_lock lock(mutex_);
  const auto found = workspaces_.find(id);
  if (found != workspaces_.end() && access.may_use(found->second->record())) return found->second;
  return fail(ErrorKind::not_found, cat("there is no workspace '", id, "'"),
              access.ceiling ? "get_sandbox_status lists them" : "sandbox-ctl list shows them");
}

std::vector<std::shared_ptr<Workspace>> WorkspaceTable::visible_to(const Access& access) const {
  auto list = all();
  std::erase_if(list, [&](const auto& workspace) { return !access.may_use(workspace->record()); });
  return list;
}

Quotas::Workspaces WorkspaceTable::owned_by(const std::string& owner) const {
  auto list = all();
  std::erase_if(list, [&](const auto& workspace) { return workspace->record().owner != owner; });
  return list;
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::latest_in(const std::string& folder,
                                                             const Access& access) const {
  std::shared_ptr<Workspace> latest;
  for (const auto& workspace : visible_to(access)) {
    const WorkspaceRecord record = workspace->record();
    if (record.owner != access.owner() || workspace->is_in_first_run() ||
        (record.source.empty() ? record.started_in : record.source) != folder)
      continue;
    if (!latest || record.last_used > latest->record().last_used) latest = workspace;
  }
  if (latest) return latest;
  return fail(ErrorKind::not_found, folder + " has no workspace to continue in",
              "run without --continue, or see sandbox-ctl list");
}

std::shared_ptr<Workspace> WorkspaceTable::find_free_default(const WorkspaceRecord& wanted,
                                                             const std::string& preferred,
                                                             const Access& access) {
  // A server that has just exited may still seem to hold its workspace.
  const Clock::time_point patience = Clock::now() + Millis(200);
  std::shared_ptr<Workspace> chosen;
  for (bool held_by_another = true; !chosen && held_by_another && Clock::now() < patience;) {
    held_by_another = false;
    for (const auto& workspace : all()) {
      const WorkspaceRecord record = workspace->record();
      if (std::tie(record.owner, record.source, record.default_for) !=
          std::tie(wanted.owner, wanted.source, wanted.default_for))
        continue;
      const auto holder = holders_[record.id].lock();
      if (holder == access.presence) return workspace;
      held_by_another = held_by_another || holder;
      const bool older =
          !chosen || (chosen->id() != preferred && record.created < chosen->record().created);
      if (!holder && (older || record.id == preferred)) chosen = workspace;
    }
    if (!chosen && held_by_another) std::this_thread::sleep_for(Millis(10));
  }
  return chosen;
}

Result<std::shared_ptr<Workspace>> WorkspaceTable::default_for(
    const DefaultWorkspaceRequest& request, const Access& access) {
  const auto& [caller, roots, session, needs_key] = *access.ceiling;
  const bool has_project = !roots.empty() && can_be_project(roots.front(), caller.home);
  WorkspaceRecord wanted{.owner = access.owner(),
                         .source = has_project ? roots.front() : "",
                         .default_for = request.client.substr(0, 200),
                         .protect_on_apply = caller.policy.protect_on_apply,
                         .created = unix_milliseconds(),
                         .lifetime = caller.policy.limits.lifetime,
                         .git_user = caller.git_user};
  const std::scoped_lock lock(defaults_mutex_);
  std::erase_if(holders_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Workspace> chosen = find_free_default(wanted, request.preferred, access);
  if (!chosen) {
    wanted.source_time = next_file_time();
    if (has_project) wanted.repository = find_outer_repository(wanted.source, caller.home);
    chosen = TRY(add(std::move(wanted),
                     [](const WorkspaceRecord&, const WorkspaceFolder&) { return Result<>(); }));
    chosen->journal({.type = "lifecycle", .summary = "created for " + request.client});
  }
  holders_[chosen->id()] = access.presence;
  return chosen;
}

Result<std::shared_ptr<Sandbox>> WorkspaceTable::enter(Workspace& workspace, const Caller& caller,
                                                       const Access& access, bool as_it_runs) {
  if (!workspace.running()) TRY(make_room());
  if (access.key) workspace.note_visit(access.owner());
  Result<std::shared_ptr<Sandbox>> sandbox;
  if (const std::optional<KeyLimits> most = host_.keys.limits_of(workspace.record().owner)) {
    Caller held_back = caller;
    Limits& limits = held_back.policy.limits;
    limits.memory = std::min(limits.memory, most->memory);
    limits.disk = quotas_.disk_for(workspace, std::min(limits.disk, most->disk));
    const Quotas::Reservation share = TRY(quotas_.reserve_memory(workspace, limits.memory, *most));
    sandbox = workspace.enter(held_back, access.presence, as_it_runs);
  } else {
    sandbox = workspace.enter(caller, access.presence, as_it_runs);
  }
  // The revocation may have looked for this workspace before it ran.
  if (!access.key || !access.key->revoked) return sandbox;
  if (sandbox) (*sandbox)->kill();
  workspace.stop();
  return fail(ErrorKind::security, cat("the key '", access.owner(), "' was revoked"));
}

Result<> WorkspaceTable::make_room() {
  while (running() >= host_.config.max_live_workspaces) {
    if (stop_longest_idle(all())) continue;
    return fail(
        ErrorKind::resource_limit,
        cat(count_of(host_.config.max_live_workspaces, "workspace"), " already run commands"),
        "stop one, or raise the setting max_live_workspaces");
  }
  return {};
}

void WorkspaceTable::keep_house() {
  if (Clock::now() >= next_collection_.load()) {
    next_collection_ = Clock::now() + std::chrono::seconds(30);
    collect(false);
    for (const auto& workspace : all()) workspace->save();
  }
  quotas_.stop_those_over_disk();
  for (const auto& workspace : all()) {
    const auto since = workspace->idle_since(false);
    workspace->stop_if_dead();
    // On a thread of its own, since its services may be slow to save, and quotas must not wait.
    if (since && Clock::now() - *since >= host_.config.workspace_idle_timeout)
      log_if_failed(host_.threads.start([=] { workspace->stop_if_unused_since(*since); }));
  }
}

void WorkspaceTable::dismiss_services() {
  std::vector<std::function<void()>> waits;
  for (const auto& workspace : all()) waits.push_back(workspace->services().dismiss_all());
  for (const auto& wait : waits) wait();
}

void WorkspaceTable::stop_all() {
  for (const auto& workspace : all()) {
    workspace->stop();
    workspace->save();
  }
}

std::size_t WorkspaceTable::running() const {
  return static_cast<std::size_t>(std::ranges::count_if(all(), &Workspace::running));
}

}  // namespace sandboxd
