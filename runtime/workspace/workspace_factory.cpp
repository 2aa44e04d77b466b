#include "workspace/workspace_factory.h"

#include "host/repository.h"
#include "telemetry/log.h"
#include "workspace/operations/snapshots.h"

namespace sandboxd {

Result<> WorkspaceFactory::check_source(const std::string& source, const std::string& home,
                                        const Policy& policy) const {
  if (const auto folder = Folder::open(source); !folder)
    return invalid("the source: " + folder.error().message, "give a folder");
  if (!can_be_project(source, home))
    return invalid(source + " cannot be a project",
                   "give a folder that is neither / nor the home folder, or cd into one");
  if (std::ranges::count(context_.layers.hidden_paths(source, policy), "") > 0)
    return fail(ErrorKind::security,
                source + " is hidden by the policy, or holds the daemon's own files");
  return {};
}

WorkspaceRecord WorkspaceFactory::new_record(const std::string& source, const std::string& home,
                                             const Policy& policy) {
  return {.id = random_id("ws"),
          .source = source,
          .repository = source.empty() ? std::nullopt : find_outer_repository(source, home),
          .protect_on_apply = policy.protect_on_apply,
          .created = unix_milliseconds(),
          .lifetime = policy.limits.lifetime,
          .source_time = next_file_time()};
}

std::shared_ptr<std::mutex> WorkspaceFactory::creation_mutex(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(creation_mutexes_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<std::mutex>& known = creation_mutexes_[id];
  std::shared_ptr<std::mutex> mutex = known.lock();
  if (!mutex) known = mutex = std::make_shared<std::mutex>();
  return mutex;
}

Result<WorkspaceFactory::Created> WorkspaceFactory::create(WorkspaceRecord record,
                                                           const Fill& fill) {
  // A caller who is told that the name is taken must be able to use that workspace at once.
  const std::shared_ptr<std::mutex> mutex = creation_mutex(record.id);
  const std::scoped_lock only_creator(*mutex);
  // No base may be removed until the workspace that needs it is listed.
  const auto bases_kept =
      record.is_live() && !fill ? std::shared_lock<std::shared_mutex>() : clones_.keep_all();
  WorkspaceStore& store = context_.store.workspaces;
  TRY(store.mark_unsynced());
  const WorkspaceFolder folder = TRY(store.reserve(record.id));
  Result<> outcome = fill ? fill(record, folder) : Result<>();
  if (const auto made = Folder::open(folder.path)) record.bytes = measure_whole_tree(*made).bytes;
  record.last_used = unix_milliseconds();
  if (outcome) outcome = store.save(record);
  if (outcome) return Created{.workspace = table_.insert(std::move(record))};
  log_if_failed(store.remove(record.id));
  return fail(outcome.error());
}

Result<WorkspaceFactory::Created> WorkspaceFactory::create_live(WorkspaceRecord record) {
  return create(std::move(record), {});
}

Result<std::shared_ptr<Workspace>> WorkspaceFactory::for_project(const std::string& source,
                                                                 const std::string& home,
                                                                 const Policy& policy) {
  const std::scoped_lock lock(project_mutex_);
  for (const auto& workspace : table_.owned_by(kLocalOwner)) {
    if (workspace->state().record()->is_for_project && workspace->state().source() == source)
      return workspace;
  }
  TRY(check_source(source, home, policy));
  WorkspaceRecord record = new_record(source, home, policy);
  record.is_for_project = true;
  record.lifetime.reset();
  auto workspace = TRY(create_live(std::move(record))).workspace;
  workspace->state().journal({.type = "lifecycle", .summary = "created for the project"});
  return workspace;
}

Result<WorkspaceFactory::Created> WorkspaceFactory::create_clone(const WorkspaceRecord& record,
                                                                 const Policy& policy,
                                                                 std::uint64_t quota,
                                                                 const WorkerObserver& observer) {
  std::vector<std::string> warnings;
  const auto freeze = [&](WorkspaceRecord& draft, const WorkspaceFolder& /*folder*/) -> Result<> {
    std::uint64_t room = std::min(TRY(collector_.room_left(draft.owner, false)), quota);
    const auto copy =
        [&](const std::string& source,
            const std::vector<std::string>& hidden) -> Result<std::vector<std::string>> {
      Clones::Frozen frozen = TRY(clones_.freeze(source, hidden, room, observer));
      room -= frozen.new_bytes;
      std::ranges::move(frozen.warnings, std::back_inserter(warnings));
      return frozen.bases;
    };
    draft.bases = TRY(copy(draft.source, context_.layers.hidden_paths(draft.source, policy)));
    if (draft.repository) draft.git_bases = TRY(copy(draft.repository->git_folder, {}));
    return {};
  };
  auto created = create(record, freeze);
  // Bases that were kept to speed up a clone must not stand in its way.
  if (!created && created.error().kind == ErrorKind::resource_limit &&
      collector_.remove_unused_bases(Millis(0)) > 0)
    created = create(record, freeze);
  if (created) created->warnings = std::move(warnings);
  return created;
}

Result<WorkspaceFactory::Created> WorkspaceFactory::create_fork(WorkspaceRecord record,
                                                                Workspace& original,
                                                                const WorkerObserver& observer) {
  Created fork =
      TRY(create(std::move(record), [&](WorkspaceRecord& /*draft*/, const WorkspaceFolder& folder) {
        return copy_to_fork(original.lock(), folder, observer);
      }));
  // The first use waits for this, or does it if this fails.
  if (fork.workspace->is_packed())
    best_effort(context_.sandboxes.scheduler.threads.start(
        [workspace = fork.workspace] { best_effort(workspace->lock().unpack()); }));
  return fork;
}

}  // namespace sandboxd
