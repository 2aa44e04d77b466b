#pragma once

#include "store/client_file_store.h"
#include "workspace/follow/source_follower.h"

namespace sandboxd {

class LockedWorkspace;

// One workspace. Its own methods never wait for an operation, so they serve the readers. All that
// changes it is in operations/, and takes a LockedWorkspace.
class Workspace {
 public:
  enum class Phase : std::uint8_t { first_run, ready, removed };

  // `first_run` is the single-use sandbox that made the workspace, if that still runs. Only one
  // that is never listed has a `folder` outside the store.
  Workspace(const WorkspaceContext& context, WorkspaceRecord record,
            std::shared_ptr<Sandbox> first_run, std::optional<WorkspaceFolder> folder = {});

  [[nodiscard]] const std::string& id() const { return state_.id(); }
  [[nodiscard]] WorkspaceState& state() { return state_; }
  [[nodiscard]] const WorkspaceState& state() const { return state_; }
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] WorkspaceSandbox::Running sandbox() const { return sandbox_.running(); }
  [[nodiscard]] bool running() const { return sandbox().sandbox != nullptr; }
  [[nodiscard]] ServiceTable& services() { return sandbox_.services(); }
  [[nodiscard]] ClientFileStore& client_files() { return client_files_; }
  BothChanged take_both_changed() { return follower_.take_both_changed(); }
  // LiveFollowing has a thread for it, or is about to start one.
  [[nodiscard]] std::atomic<bool>& is_followed() { return is_followed_; }
  // For ChangeAnnouncer, which has one thread at a time.
  [[nodiscard]] ChangeRecord::Cursor& announced() { return announced_; }
  // Counts the changes as they are at this moment, with nothing paused.
  // It waits only for a fork whose files are still being put in place.
  [[nodiscard]] Result<Changes> count_changes(const Policy& policy);
  [[nodiscard]] bool is_packed() const { return is_packed_; }

  [[nodiscard]] WorkspaceInfo info() const;
  [[nodiscard]] bool has_expired() const;
  // The size of its folder. That is measured anew if the workspace runs.
  std::uint64_t measure();
  // As it was last measured, and the most that it can be now. Neither looks at its files.
  [[nodiscard]] std::uint64_t measured_bytes() const { return measured_bytes_; }
  [[nodiscard]] std::uint64_t most_bytes() const;

  // These take the operation lock, which is held across builds, workers and syncs.
  [[nodiscard]] LockedWorkspace lock();
  [[nodiscard]] std::optional<LockedWorkspace> try_lock();

 private:
  friend class LockedWorkspace;

  const WorkspaceContext& context_;
  WorkspaceState state_;
  WorkspaceSandbox sandbox_;
  WorkspaceWorkers workers_{context_, state_, sandbox_};
  SourceFollower follower_;
  ClientFileStore client_files_{state_.folder().client_files()};
  std::atomic<Phase> phase_ = Phase::ready;
  std::atomic<bool> is_followed_ = false;
  ChangeRecord::Cursor announced_;
  // While the workspace runs, this is newer than the record's.
  std::atomic<std::uint64_t> measured_bytes_;
  // DiskGrowth::total at that time.
  std::atomic<std::uint64_t> growth_when_measured_;
  std::atomic<bool> is_packed_ = !state_.folder().packed_files().empty();

  std::mutex operation_mutex_;
  struct Usage {
    Clock::time_point last = Clock::now();
    // A command other than its first run has entered it.
    bool was_entered = false;
    // The last snapshot, and how far the record of changes had come by then.
    std::string snapshot;
    ChangeRecord::Cursor at_snapshot;
  } usage_;
};

using Workspaces = std::vector<std::shared_ptr<Workspace>>;

// A workspace whose operation lock is held. It is the only way to the parts that this lock covers.
class LockedWorkspace {
 public:
  Workspace& workspace;
  const WorkspaceContext& context = workspace.context_;
  WorkspaceState& state = workspace.state_;
  WorkspaceSandbox& sandbox = workspace.sandbox_;
  const WorkspaceWorkers& workers = workspace.workers_;
  SourceFollower& follower = workspace.follower_;
  Workspace::Usage& usage = workspace.usage_;

  void set_phase(Workspace::Phase phase) const { workspace.phase_ = phase; }
  // Measures the workspace's folder, and notes the size in its record.
  void update_size() const;
  // The same after `change`, which writes only to the snapshots' folder.
  Result<> update_size_after(const std::function<Result<>()>& change) const;
  // Puts a new fork's files in place, unless that has been done.
  Result<> unpack() const;
  // Counts as a use of the workspace. It fails if the workspace has been removed.
  Result<> begin_use() const;

 private:
  friend class Workspace;
  LockedWorkspace(Workspace& locked, std::unique_lock<std::mutex> lock)
      : workspace(locked), lock_(std::move(lock)) {}

  std::unique_lock<std::mutex> lock_;
};

}  // namespace sandboxd
