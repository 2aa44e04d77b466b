#include "workspace/workspace.h"

namespace sandboxd {

Workspace::Workspace(const WorkspaceContext& context, WorkspaceRecord record,
                     std::shared_ptr<Sandbox> first_run, std::optional<WorkspaceFolder> folder)
    : context_(context),
      state_(context.store, std::move(record), std::move(folder)),
      follower_(state_, sandbox_, workers_, context.sandboxes.machine.identity),
      measured_bytes_(state_.record()->bytes) {
  if (!first_run) return;
  phase_ = Phase::first_run;
  sandbox_.set_first_run(std::move(first_run), state_.record()->source_time.value_or(0));
}

WorkspaceInfo Workspace::info() const {
  const auto record = state_.record();
  WorkspaceInfo info{.id = record->id,
                     .owner = record->owner,
                     .source = record->source,
                     .sandbox_path = record->source.empty() ? kEmptyProject : record->source,
                     .live = record->is_live(),
                     .running = running(),
                     .damaged = record->is_damaged(),
                     .bytes = measured_bytes_,
                     .created = record->created,
                     .last_used = record->last_used,
                     .warnings = state_.recorded_warnings(),
                     .started_in = record->started_in,
                     .is_for_project = record->is_for_project,
                     .last_command = state_.last_command(),
                     .last_applied = record->last_applied};
  if (record->lifetime) info.expires = record->last_used + record->lifetime->count();
  return info;
}

Result<Changes> Workspace::count_changes(const Policy& policy) const {
  Changes changes = TRY(workers_.review(
      {.stack = workers_.stack(policy), .with_digest = false, .is_quick = true}, -1, {}));
  return Changes{.count = changes.count, .commits = changes.commits};
}

bool Workspace::has_expired() const {
  const auto expires = info().expires;
  return phase_ != Phase::first_run && expires && *expires <= unix_milliseconds();
}

std::uint64_t Workspace::measure() {
  if (!running()) return measured_bytes_;
  if (const auto folder = Folder::open(state_.folder().path))
    measured_bytes_ = measure_whole_tree(*folder).bytes;
  return measured_bytes_;
}

LockedWorkspace Workspace::lock() { return {*this, std::unique_lock(operation_mutex_)}; }

std::optional<LockedWorkspace> Workspace::try_lock() {
  std::unique_lock lock(operation_mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  return LockedWorkspace(*this, std::move(lock));
}

void LockedWorkspace::update_size() const {
  const auto folder = Folder::open(state.folder().path);
  if (!folder) return;
  const std::uint64_t bytes = workspace.measured_bytes_ = measure_whole_tree(*folder).bytes;
  if (bytes != state.record()->bytes)
    state.update([&](WorkspaceRecord& record) { record.bytes = bytes; });
}

Result<> LockedWorkspace::begin_use() const {
  if (workspace.phase() == Workspace::Phase::removed)
    return fail(ErrorKind::not_found, cat("workspace ", state.id(), " has been removed"));
  if (!context.store.workspaces.mark_unsynced()) {
    context.store.reserve.release();
    TRY(context.store.workspaces.mark_unsynced());
  }
  usage.last = Clock::now();
  state.touch();
  return {};
}

}  // namespace sandboxd
