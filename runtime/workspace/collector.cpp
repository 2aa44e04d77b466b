#include "workspace/collector.h"

#include "telemetry/log.h"
#include "workspace/operations/options.h"

namespace sandboxd {
namespace {

constexpr std::chrono::hours kUnusedBaseLifetime{1};

}  // namespace

Result<Removed> Collector::remove(Workspace& workspace, Removal when) {
  Removed removed{{workspace.id()}, workspace.measure()};
  TRY(remove_workspace(workspace.lock(), when));
  table_.erase(workspace);
  removed.bytes += remove_unused_bases(kUnusedBaseLifetime);
  return removed;
}

void Collector::end_if_overdue(Workspace& workspace) {
  const auto seen = workspace.state().record();
  if (!is_overdue(*seen)) return;
  if (!seen->options.pauses_at_deadline) {
    // It fails if the deadline has been moved meanwhile.
    if (const auto removed = remove(workspace, Removal::if_overdue);
        !removed && removed.error().kind != ErrorKind::conflict)
      log_warning(removed.error().describe());
    return;
  }
  const LockedWorkspace locked = workspace.lock();
  if (!is_overdue(*locked.state.record())) return;
  WorkspaceOptions options = locked.state.record()->options;
  options.is_paused = true;
  log_if_failed(change_options(locked, options));
}

std::set<std::string> Collector::bases_in_use() const {
  std::set<std::string> ids;
  for (const auto& workspace : table_.all()) {
    const auto record = workspace->state().record();
    ids.insert(record->bases.begin(), record->bases.end());
    ids.insert(record->git_bases.begin(), record->git_bases.end());
    if (!record->is_damaged() || path_exists(workspace->state().folder().baseline())) continue;
    // A damaged workspace may be a clone. Once its record is mended, it may need any older base.
    for (const BaseRecord& base : store_.bases.list()) {
      if (base.created <= record->created) ids.insert(base.id);
    }
  }
  return ids;
}

std::uint64_t Collector::remove_unused_bases(Millis least_age) {
  return clones_.remove_unused([this] { return bases_in_use(); }, least_age);
}

Removed Collector::collect(bool thoroughly) {
  Removed total;
  for (const auto& workspace : table_.all()) {
    if (!workspace->has_expired() ||
        (workspace->running() && !idle_since(*workspace, Idleness::no_commands)))
      continue;
    if (const auto removed = remove(*workspace, Removal::if_expired)) {
      total.workspace_ids.push_back(workspace->id());
      total.bytes += removed->bytes;
    } else {
      log_warning(removed.error().describe());
    }
  }
  log_if_failed(store_.images.sweep());
  store_.undo.trim();
  total.bytes += remove_unused_bases(thoroughly ? Millis(0) : kUnusedBaseLifetime);
  return total;
}

Removed Collector::collect_applied() {
  Removed total;
  for (const auto& workspace : table_.all()) {
    if (const auto removed = workspace->state().record()->last_applied != 0
                                 ? remove(*workspace, Removal::if_applied)
                                 : Removed{}) {
      std::ranges::copy(removed->workspace_ids, std::back_inserter(total.workspace_ids));
      total.bytes += removed->bytes;
    }
  }
  return total;
}

std::uint64_t Collector::bytes_of_bases_and_images() const {
  std::uint64_t bytes = store_.images.bytes();
  for (const BaseRecord& base : store_.bases.list()) bytes += base.bytes;
  return bytes;
}

Result<> Collector::check_room(const std::string& owner) {
  std::uint64_t most = bytes_of_bases_and_images();
  for (const auto& workspace : table_.all()) {
    if (most < max_total_disk_) most += std::min(workspace->most_bytes(), max_total_disk_);
  }
  if (most < max_total_disk_) return {};
  const auto left = room_left(owner);
  return left ? Result<>() : fail(left.error());
}

Result<std::uint64_t> Collector::room_left(const std::string& owner, bool reclaims) {
  std::uint64_t bytes = bytes_of_bases_and_images();
  // Walking another owner's files would let that owner slow this one down.
  for (const auto& workspace : table_.all())
    bytes +=
        workspace->state().owner() == owner ? workspace->measure() : workspace->measured_bytes();

  if (bytes >= max_total_disk_ && reclaims)
    bytes -= std::min(bytes, remove_unused_bases(Millis(0)));
  if (bytes < max_total_disk_) return max_total_disk_ - bytes;
  return fail(ErrorKind::resource_limit,
              cat("workspaces and images take ", format_size(bytes), ", and max_total_disk is ",
                  format_size(max_total_disk_)),
              "remove some with sandbox-ctl rm, or raise that setting");
}

}  // namespace sandboxd
