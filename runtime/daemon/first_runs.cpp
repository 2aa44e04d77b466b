#include "daemon/first_runs.h"

#include <ctime>

#include "base/names.h"
#include "base/path.h"
#include "base/remove_tree.h"

namespace sandboxd {
namespace {

constexpr std::chrono::hours kLifetimeOfRun{24};

bool is_empty(const std::string& path) {
  const auto folder = Folder::open(path);
  const auto names = folder ? folder->names() : fail(folder.error());
  return names ? names->empty() : names.error().error_number == ENOENT;
}

bool project_is_untouched(const std::string& layers) {
  return is_empty(join_path(layers, kProjectLayer)) && is_empty(join_path(layers, kGitLayer));
}

bool is_untouched(const Sandbox& sandbox) {
  return project_is_untouched(sandbox.scratch()) && !sandbox.changed_its_system();
}

// Milliseconds since 1970.
std::int64_t boot_time() {
  timespec uptime{};
  best_effort(clock_gettime(CLOCK_BOOTTIME, &uptime));
  return unix_milliseconds() - (nanoseconds_of(uptime) / 1'000'000);
}

std::string describe_kept(const WorkspaceRecord& record, const Result<Changes>& changes) {
  std::vector<std::string> parts;
  if (changes && changes->count > 0) parts.push_back(count_of(changes->count, "change"));
  if (changes && changes->commits > 0) parts.push_back(count_of(changes->commits, "commit"));
  if (changes && changes->ignored_files > 0)
    parts.push_back(count_of(changes->ignored_files, "ignored file"));
  std::string kept = cat("kept ", parts.empty() ? "the changes" : join(parts, ", "), " for ",
                         format_duration(record.lifetime.value_or(kLifetimeOfRun)),
                         "; go on with sandbox-run --continue");
  // Only the image's system has changed, and that cannot be applied.
  if (changes && changes->empty()) return kept;
  const std::string next =
      record.source.empty() ? cat("cp ", record.id, ":PATH DEST") : "apply " + record.id;
  return cat(kept, ", or use sandbox-ctl diff ", record.id, " and sandbox-ctl ", next);
}

}  // namespace

Result<> FirstRuns::recover() {
  for (const std::string& leftover : TRY(host_.scratch.set_aside_leftovers())) reclaim(leftover);
  return {};
}

void FirstRuns::reclaim(const std::string& scratch) {
  auto record = WorkspaceStore::noted_run(scratch);
  // What it changed in an image can no longer be told from the mount points.
  if (record && (!project_is_untouched(scratch) || !record->image.rootfs.empty() ||
                 path_exists(host_.store.folder_of(record->id).path))) {
    if (const auto adopted = adopt(scratch, record->id); !adopted) {
      log_warning(
          cat("the changes in ", scratch, " are still to be kept: ", adopted.error().message));
      const std::scoped_lock lock(mutex_);
      stranded_.push_back(scratch);
      return;
    }
    record->maybe_incomplete = record->created < boot_time();
    const auto workspace = table_.list(std::move(*record));
    workspace->keep_first_run();
    workspace->journal({.type = "lifecycle", .summary = "created from a run that was cut short"});
  }
  host_.background.post([scratch] { log_if_failed(remove_tree(scratch)); });
}

Result<> FirstRuns::adopt(const std::string& scratch, const std::string& id) {
  host_.reserve.release_if_disk_is_full();
  if (!host_.store.adopt_run(scratch, id)) {
    // A quota does not show in the disk's free space.
    host_.reserve.release();
    TRY(host_.store.adopt_run(scratch, id));
  }
  log_if_failed(host_.store.mark_unsynced());
  return {};
}

Result<std::shared_ptr<FirstRuns::Run>> FirstRuns::begin(std::shared_ptr<Sandbox> sandbox,
                                                         const RunRequest& request,
                                                         const ProjectView& project,
                                                         std::int64_t source_time) {
  const Policy& policy = request.caller.policy;
  const std::int64_t now = unix_milliseconds();
  WorkspaceRecord record{.id = random_id("ws"),
                         .source = project.source,
                         .started_in = request.project,
                         .repository = project.repository,
                         .protect_on_apply = policy.protect_on_apply,
                         .image = policy.image,
                         .created = now,
                         .last_used = now,
                         .lifetime = policy.limits.lifetime.value_or(kLifetimeOfRun),
                         .source_time = source_time,
                         .git_user = request.caller.git_user};
  while (path_exists(host_.store.folder_of(record.id).path)) record.id = random_id("ws");
  if (const auto noted = WorkspaceStore::note_run(sandbox->run_note(), record); !noted) {
    return fail(noted.error()
                    .while_doing("the command's changes could not be kept")
                    .with_remedy("make room with sandbox-ctl rm, or run with --discard"));
  }
  host_.reserve.refill();
  auto run = std::make_shared<Run>(std::move(sandbox), std::move(record));
  const std::scoped_lock lock(mutex_);
  std::erase_if(runs_, [](const auto& other) { return other.expired(); });
  runs_.push_back(run);
  return run;
}

Result<> FirstRuns::make_workspace(Run& run) {
  if (run.workspace) return {};
  TRY(adopt(run.sandbox->scratch(), run.record.id));
  run.sandbox->note_moved_layers(host_.store.folder_of(run.record.id).changes());
  run.workspace = table_.list(run.record, run.sandbox);
  return {};
}

void FirstRuns::end(Run& run, const Policy& policy, Report& report) {
  const std::scoped_lock lock(run.mutex);
  run.has_ended = true;
  Sandbox& sandbox = *run.sandbox;
  if (!run.workspace && is_untouched(sandbox)) return;
  sandbox.release_layers();
  if (const auto made = make_workspace(run); !made) {
    report.keep_failure = made.error()
                              .while_doing("its changes are safe in " + sandbox.scratch() +
                                           ", but no workspace could be made of them")
                              .with_remedy("free some space there, and then see sandbox-ctl list");
    const std::scoped_lock stranding(mutex_);
    stranded_.push_back(sandbox.give_up_scratch());
    return;
  }
  Workspace& workspace = *run.workspace;
  const bool system_changed = sandbox.changed_its_system();
  if (const std::string& layer = sandbox.spec().view.system_layer;
      !system_changed && !layer.empty())
    log_if_failed(remove_tree(sandbox.upper_of(layer)));
  const Result<Changes> changes = workspace.end_first_run(policy);
  if (workspace.was_removed()) return;
  if (changes && changes->empty() && !system_changed) {
    best_effort(table_.remove(workspace, Workspace::Removal::if_unused_since_first_run));
    if (workspace.was_removed()) return;
  }
  workspace.keep_first_run();
  workspace.journal({.type = "lifecycle", .summary = "created from a run"});
  report.workspace_id = workspace.id();
  report.kept = describe_kept(run.record, changes);
  if (const auto room = table_.check_room(kLocalOwner); !room)
    report.warnings.push_back(room.error().describe());
}

void FirstRuns::list_those_with_changes() {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Run>> runs = runs_;
  const std::vector<std::string> stranded = std::exchange(stranded_, {});
  lock.unlock();
  for (const std::string& scratch : stranded) reclaim(scratch);
  for (const auto& entry : runs) {
    const auto run = entry.lock();
    if (!run) continue;
    // One that is ending makes its own workspace.
    const std::unique_lock alone(run->mutex, std::try_to_lock);
    if (alone && !run->has_ended && !run->workspace && !is_untouched(*run->sandbox))
      log_if_failed(make_workspace(*run));
  }
}

}  // namespace sandboxd
