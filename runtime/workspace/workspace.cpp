#include "workspace/workspace.h"

namespace sandboxd {

Workspace::Workspace(const WorkspaceContext& context, WorkspaceRecord record,
                     std::shared_ptr<Sandbox> first_run, std::optional<WorkspaceFolder> folder)
    : context_(context),
      state_(context.store, std::move(record), std::move(folder)),
      follower_(state_, sandbox_, workers_, context.sandboxes.machine.identity),
      measured_bytes_(state_.record()->bytes),
      growth_when_measured_(context.sandboxes.disk_growth.total()) {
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
  const WorkspaceOptions& options = record->options;
  if (!options.home.empty()) info.sandbox_path = options.home;
  if (options.deadline != 0 && !options.pauses_at_deadline && !options.is_paused)
    info.expires = std::min(info.expires.value_or(options.deadline), options.deadline);
  return info;
}

Result<Changes> Workspace::count_changes(const Policy& policy) {
  if (is_packed_) TRY(lock().unpack());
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
  growth_when_measured_ = context_.sandboxes.disk_growth.total();
  if (const auto folder = Folder::open(state_.folder().path))
    measured_bytes_ = measure_whole_tree(*folder).bytes;
  return measured_bytes_;
}

std::uint64_t Workspace::most_bytes() const {
  if (!running()) return measured_bytes_;
  DiskGrowth& growth = context_.sandboxes.disk_growth;
  const std::uint64_t before = growth_when_measured_;
  return growth.is_prompt() ? measured_bytes_ + growth.total() - before : UINT64_MAX;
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
  workspace.growth_when_measured_ = context.sandboxes.disk_growth.total();
  const std::uint64_t bytes = workspace.measured_bytes_ = measure_whole_tree(*folder).bytes;
  if (bytes != state.record()->bytes)
    state.update([&](WorkspaceRecord& record) { record.bytes = bytes; });
}

Result<> LockedWorkspace::update_size_after(const std::function<Result<>()>& change) const {
  const auto measure = [&] {
    return measure_tree(Folder::open(state.folder().snapshots()).value_or(Folder())).bytes;
  };
  const std::uint64_t before = measure();
  auto outcome = change();
  const std::uint64_t bytes =
      std::max<std::uint64_t>(workspace.measured_bytes_, before) - before + measure();
  workspace.measured_bytes_ = bytes;
  state.update([&](WorkspaceRecord& record) { record.bytes = bytes; });
  return outcome;
}

Result<> LockedWorkspace::unpack() const {
  if (workspace.phase() == Workspace::Phase::removed)
    return fail(ErrorKind::not_found, cat("workspace ", state.id(), " has been removed"));
  if (!context.store.workspaces.mark_unsynced()) {
    context.store.reserve.release();
    TRY(context.store.workspaces.mark_unsynced());
  }
  if (!workspace.is_packed_) return {};
  if (const auto unpacked = workers.maintain(Maintenance::unpack, "", {}); !unpacked) {
    const Error error =
        unpacked.error().while_doing(cat("the files of ", state.id(), " cannot be put in place"));
    return fail(error.kind == ErrorKind::conflict
                    ? error.with_remedy("remove it, and fork its parent again")
                    : error);
  }
  workspace.is_packed_ = false;
  update_size();
  state.touch();
  state.save();
  return {};
}

Result<> LockedWorkspace::begin_use() const {
  TRY(unpack());
  usage.last = Clock::now();
  state.touch();
  return {};
}

}  // namespace sandboxd
