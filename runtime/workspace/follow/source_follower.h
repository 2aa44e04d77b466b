#pragma once

#include "workspace/follow/checkout_follower.h"
#include "workspace/follow/paused_workspace.h"
#include "workspace/workspace_workers.h"

namespace sandboxd {

// Keeps a live workspace in step with its source: it shows the host's edits to each command, merges
// them with the workspace's own, and keeps the baseline that tells who changed a path. The
// workspace's operation lock covers it.
class SourceFollower {
 public:
  SourceFollower(const WorkspaceState& state, WorkspaceSandbox& sandbox,
                 const WorkspaceWorkers& workers, const Identity& identity)
      : state_(state), sandbox_(sandbox), workers_(workers), identity_(identity) {}

  // `spec` and `source_time` are those of the command that is about to start.
  void before_command(const SandboxSpec& spec, std::int64_t source_time);
  // Makes a running sandbox show the source as it is now.
  Result<> refresh(const SandboxSpec& spec);
  void after_command();
  void after_first_run();
  // One turn of following the host while commands run: see LiveFollowing.
  void while_running();
  // The last such turn put its scan off.
  [[nodiscard]] bool owes_a_scan() const { return owes_a_scan_; }
  void after_apply(const PausedWorkspace& paused);
  // For when a worker has changed the source, or the baseline.
  void after_undo();
  void after_restore();

  // Brings the baseline up to date with the upper layer. Returns false if there is no source to
  // scan.
  bool scan();
  // Removes from the upper layer what no longer differs from the source, if no command is running.
  void prune_if_due();
  Result<std::unique_ptr<PausedWorkspace>> pause();
  // As of the last scan, some deletions show in the upper layer only during a pause.
  [[nodiscard]] bool hides_deletions() const { return !found_.deleted.empty(); }

  // Takes in what the source has changed at the paths that the upper layer has too.
  void catch_up();
  // Has a worker change the upper layer.
  Result<Updated> update(UpdateParams params, const PausedWorkspace& paused);

  // For the next command's report.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  // As of the last scan. Each merge is given once. Safe from any thread.
  BothChanged take_both_changed();

 private:
  // Skips the scan while scans are taking over a tenth of the time.
  bool scan_if_cheap() { return Clock::now() >= next_scan_ && scan(); }
  // What has changed on either side since the last call.
  ChangedPaths take_changes();
  void reload_baseline();
  // Runs the worker, unless it has seen all of this before.
  void follow_files();
  // Returns false if the disk refused.
  bool save_baseline();
  // `next` is the spec of the command that is about to start, if one is.
  void follow_checkouts(const SandboxSpec* next);

  const WorkspaceState& state_;
  WorkspaceSandbox& sandbox_;
  const WorkspaceWorkers& workers_;
  const Identity& identity_;
  const WorkspaceFolder& folder_ = state_.folder();
  CheckoutFollower checkouts_{folder_, identity_};

  std::optional<Baseline> baseline_;
  bool baseline_is_unsaved_ = false;
  bool owes_a_scan_ = false;
  Clock::time_point next_scan_;
  Clock::time_point next_idle_scan_;
  // The file time at which the last scan of everything began.
  std::int64_t scanned_at_ = 0;
  Baseline::Scan found_;
  // How far the last scan has read the changes of each side. Without it, the next scans everything.
  struct ReadSoFar {
    ChangeRecord::Cursor workspace;
    std::weak_ptr<SourceWatcher> watcher;
    std::uint64_t edits = 0;
    std::optional<std::uint64_t> generation;
  } read_;
  // Scan::behind, as it was when the worker last had it.
  std::map<std::string, std::string> followed_;
  std::vector<std::string> warnings_;
  // Files that the host has replaced or deleted, and that still show since a process has them open.
  std::set<std::string> outdated_;
  std::optional<std::uint64_t> generation_with_none_outdated_;

  std::mutex both_changed_mutex_;
  BothChanged both_changed_;
};

}  // namespace sandboxd
