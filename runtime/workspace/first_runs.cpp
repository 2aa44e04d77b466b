#include "workspace/first_runs.h"

#include <ctime>

#include "base/names.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "telemetry/log.h"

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

bool is_untouched(const SandboxLayers& layers) {
  return project_is_untouched(layers.scratch()) && !layers.system_has_changed();
}

Result<Changes> review_first_run(const LockedWorkspace& locked, const Policy& policy) {
  if (locked.workspace.phase() == Workspace::Phase::removed) return Changes{};
  locked.sandbox.clear();
  locked.follower.after_first_run();
  return locked.workers.review({.stack = locked.workers.stack(policy), .with_digest = false}, -1,
                               {});
}

// From now on other commands may enter the workspace. False if it has been removed.
bool keep(const LockedWorkspace& locked, const char* journal_summary) {
  if (locked.workspace.phase() == Workspace::Phase::removed) return false;
  locked.set_phase(Workspace::Phase::ready);
  locked.state.update([](WorkspaceRecord& record) { record.last_used = unix_milliseconds(); });
  locked.update_size();
  locked.state.journal({.type = "lifecycle", .summary = journal_summary});
  return true;
}

// Milliseconds since 1970.
std::int64_t boot_time() {
  timespec uptime{};
  best_effort(clock_gettime(CLOCK_BOOTTIME, &uptime));
  return unix_milliseconds() - (nanoseconds_of(uptime) / 1'000'000);
}

std::string describe_kept(const FirstRuns::Run& run, const Result<Changes>& changes) {
  const WorkspaceRecord& record = run.record;
  std::vector<std::string> parts;
  if (changes && changes->count > 0) parts.push_back(count_of(changes->count, "change"));
  if (changes && changes->commits > 0) parts.push_back(count_of(changes->commits, "commit"));
  if (changes && changes->ignored_files > 0)
    parts.push_back(count_of(changes->ignored_files, "ignored file"));
  std::string kept = cat("kept ", parts.empty() ? "the changes" : join(parts, ", "), " for ",
                         format_duration(record.lifetime.value_or(kLifetimeOfRun)),
                         "; go on with sandbox-run ", run.is_fresh ? "--fresh " : "", "--continue");
  // Only the image's system has changed, and that cannot be applied.
  if (changes && changes->empty()) return kept;
  const std::string next =
      record.source.empty() ? cat("cp ", record.id, ":PATH DEST") : "apply " + record.id;
  return cat(kept, ", or use sandbox-ctl diff ", record.id, " and sandbox-ctl ", next);
}

}  // namespace

Result<> FirstRuns::recover() {
  for (const std::string& leftover : TRY(sandboxes_.scratch.set_aside_leftovers()))
    reclaim(leftover);
  return {};
}

void FirstRuns::reclaim(const std::string& scratch) {
  auto record = WorkspaceStore::noted_run(scratch);
  // A run in an image is always kept, since its changes can no longer be told from mount points.
  if (record && (!project_is_untouched(scratch) || !record->image.rootfs.empty() ||
                 path_exists(store_.workspaces.folder_of(record->id).path))) {
    if (const auto adopted = adopt(scratch, record->id); !adopted) {
      log_warning(
          cat("the changes in ", scratch, " are still to be kept: ", adopted.error().message));
      const std::scoped_lock lock(mutex_);
      stranded_.push_back(scratch);
      return;
    }
    record->maybe_incomplete = record->created < boot_time();
    const auto workspace = table_.insert(std::move(*record));
    const LockedWorkspace locked = workspace->lock();
    keep(locked, "created from a run that was cut short");
    locked.state.save();
  }
  sandboxes_.scheduler.background.post([scratch] { log_if_failed(remove_tree(scratch)); });
}

Result<> FirstRuns::adopt(const std::string& scratch, const std::string& id) {
  store_.reserve.release_if_disk_is_full();
  if (!store_.workspaces.adopt_run(scratch, id)) {
    // A quota does not show in the disk's free space.
    store_.reserve.release();
    TRY(store_.workspaces.adopt_run(scratch, id));
  }
  log_if_failed(store_.workspaces.mark_unsynced());
  return {};
}

Result<std::shared_ptr<FirstRuns::Run>> FirstRuns::begin(std::shared_ptr<Sandbox> sandbox,
                                                         const RunRequest& request,
                                                         const ProjectView& project,
                                                         std::int64_t source_time) {
  const Policy& policy = request.caller.policy;
  const std::int64_t now = unix_milliseconds();
  WorkspaceRecord record{
      .id = random_id("ws"),
      .source = project.source,
      .started_in = request.project,
      .repository = project.repository,
      .protect_on_apply = policy.protect_on_apply,
      .image = policy.image,
      .created = now,
      .last_used = now,
      .lifetime = policy.limits.lifetime.value_or(kLifetimeOfRun),
      .source_time = source_time,
      .git_user = request.caller.git_user,
      .last_command = join(request.command.arguments, " ").substr(0, kLongestLastCommand)};
  while (path_exists(store_.workspaces.folder_of(record.id).path)) record.id = random_id("ws");
  if (const auto noted = WorkspaceStore::note_run(sandbox->layers().take_run_note(), record);
      !noted) {
    return fail(noted.error()
                    .while_doing("the command's changes could not be kept")
                    .with_remedy("make room with sandbox-ctl rm, or run with --discard"));
  }
  store_.reserve.refill();
  auto run = std::make_shared<Run>(std::move(sandbox), std::move(record));
  run->is_fresh = request.is_fresh;
  const std::scoped_lock lock(mutex_);
  std::erase_if(runs_, [](const auto& other) { return other.expired(); });
  runs_.push_back(run);
  return run;
}

Result<> FirstRuns::make_workspace(Run& run) {
  if (run.workspace) return {};
  TRY(adopt(run.sandbox->layers().scratch(), run.record.id));
  run.sandbox->layers().note_moved_to(store_.workspaces.folder_of(run.record.id).changes());
  run.workspace = table_.insert(run.record, run.sandbox);
  return {};
}

void FirstRuns::end(Run& run, const Policy& policy, Report& report,
                    const std::function<void()>& reply) {
  const std::scoped_lock lock(run.mutex);
  run.has_ended = true;
  SandboxLayers& layers = run.sandbox->layers();
  if (!run.workspace && is_untouched(layers)) return reply();
  if (const auto made = make_workspace(run); !made) {
    report.keep_failure = made.error()
                              .while_doing("its changes are safe in " + layers.scratch() +
                                           ", but no workspace could be made of them")
                              .with_remedy("free some space there, and then see sandbox-ctl list");
    run.sandbox->release_layers();
    std::unique_lock stranding(mutex_);
    stranded_.push_back(layers.give_up_scratch());
    stranding.unlock();
    return reply();
  }
  Workspace& workspace = *run.workspace;
  if (const std::vector<std::string> hosts = run.sandbox->allowed_by_person(); !hosts.empty())
    workspace.lock().state.update([&](WorkspaceRecord& record) { record.allowed_hosts = hosts; });
  const bool system_changed = layers.system_has_changed();
  if (const std::string& layer = run.sandbox->spec().view.system_layer;
      !system_changed && !layer.empty())
    log_if_failed(remove_tree(layers.upper_of(layer)));
  const Result<Changes> changes = review_first_run(workspace.lock(), policy);
  if (changes && changes->empty() && !system_changed)
    best_effort(collector_.remove(workspace, Removal::if_unused_since_first_run));
  const LockedWorkspace locked = workspace.lock();
  if (keep(locked, "created from a run")) {
    report.workspace_id = workspace.id();
    report.kept = describe_kept(run, changes);
    if (const auto room = collector_.check_room(kLocalOwner); !room)
      report.warnings.push_back(room.error().describe());
  }
  reply();
  run.sandbox->release_layers();
  locked.state.save();
}

std::shared_ptr<Workspace> FirstRuns::workspace_of(Run& run) {
  const std::scoped_lock lock(run.mutex);
  if (run.has_ended) return nullptr;
  log_if_failed(make_workspace(run));
  return run.workspace;
}

std::shared_ptr<Workspace> FirstRuns::unlisted_workspace(const std::shared_ptr<Sandbox>& sandbox,
                                                         const ProjectView& project,
                                                         std::int64_t source_time) const {
  const std::string& scratch = sandbox->layers().scratch();
  const WorkspaceFolder folder{scratch + "/workspace"};
  const auto changes = Folder::create(folder.changes());
  if (!changes || !WorkspaceStore::move_layers(Folder::open(scratch).value_or(Folder()), *changes))
    return nullptr;
  sandbox->layers().note_moved_to(folder.changes());
  WorkspaceRecord record{.id = random_id("ws"),
                         .source = project.source,
                         .repository = project.repository,
                         .created = unix_milliseconds(),
                         .source_time = source_time};
  auto workspace = std::make_shared<Workspace>(context_, std::move(record), sandbox, folder);
  workspace->state().stop_saving();
  return workspace;
}

std::string FirstRuns::hint_after_failure(const ProjectView& project) const {
  if (project.source.empty())
    return "this ran in an empty folder, since your home folder and those above it are never "
           "shown; cd into a project first";
  std::vector<std::string> hints;
  if (const auto kept = table_.latest_in(project.source, kLocalOwner, true);
      kept && !(*kept)->state().record()->default_for)
    hints.push_back(cat("this run did not see what ", (*kept)->id(), " has kept: try --workspace ",
                        (*kept)->id(), ", or sandbox-ctl init for one lasting workspace"));
  if (project.repository && project.repository->top != project.source)
    hints.push_back("the rest of the repository was not there: try --project " +
                    shell_word(project.repository->top));
  return join(hints, "; ");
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
    // A run that is ending makes its own workspace.
    const std::unique_lock alone(run->mutex, std::try_to_lock);
    if (alone && !run->has_ended && !run->workspace && !is_untouched(run->sandbox->layers()))
      log_if_failed(make_workspace(*run));
  }
}

}  // namespace sandboxd
