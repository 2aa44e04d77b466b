#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace sandboxd {

// The messages about a workspace as a whole. On a narrowed connection, the ceiling's policy takes
// the place of the one in a request.

struct WorkspaceInfo {
  std::string id;
  std::string owner;
  // Empty for a workspace that started with no files.
  std::string source;
  std::string sandbox_path;
  bool live = true;
  bool running = false;
  // Its record cannot be read, so its source is unknown.
  bool damaged = false;
  std::uint64_t jobs = 0;
  // As last measured, and without the frozen copy of the source.
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  std::int64_t last_used = 0;
  std::optional<std::int64_t> expires;
  std::vector<std::string> warnings;
  RECORD(WorkspaceInfo, id, owner, source, sandbox_path, live, running, damaged, jobs, bytes,
         created, last_used, expires, warnings)
};

// Notices of progress, then WorkspaceInfo.
struct CreateWorkspaceRequest {
  // Empty for a random one.
  std::string workspace_id;
  // With neither of these two, a narrowed connection gets its first root.
  std::string source;
  std::string fork_of;
  bool live = false;
  Policy policy;
  RECORD(CreateWorkspaceRequest, workspace_id, source, fork_of, live, policy)
};

// Ends a workspace's processes and keeps its files: Done.
struct StopWorkspaceRequest {
  std::string workspace_id;
  RECORD(StopWorkspaceRequest, workspace_id)
};

// Removed.
struct RemoveWorkspaceRequest {
  std::string workspace_id;
  // It is a conflict if another command has entered it since its first run, or it has a snapshot.
  bool only_if_unused = false;
  RECORD(RemoveWorkspaceRequest, workspace_id, only_if_unused)
};

// Removes expired workspaces, and the frozen copies that none uses: Removed.
struct CollectRequest {
  RECORD(CollectRequest)
};

struct Removed {
  std::vector<std::string> workspace_ids;
  std::uint64_t bytes = 0;
  RECORD(Removed, workspace_ids, bytes)
};

enum class ChangeStatus : std::uint8_t {
  added,
  modified,
  deleted,
  mode_changed,
  type_changed,
  last = type_changed
};

struct Change {
  // Relative to the project.
  std::string path;
  ChangeStatus status = ChangeStatus::added;
  // With the type; 0 where there is no file.
  std::uint32_t old_mode = 0;
  std::uint32_t new_mode = 0;
  std::uint64_t size = 0;
  // The host may run it, so apply holds it back.
  bool is_protected = false;
  // The user has changed it too.
  bool conflict = false;
  RECORD(Change, path, status, old_mode, new_mode, size, is_protected, conflict)
};

// Changes, with the patch as a descriptor if one was asked for.
struct ChangesRequest {
  std::string workspace_id;
  // Empty for all.
  std::vector<std::string> paths;
  bool patch = false;
  Policy policy;
  // If set, only what has been written since this snapshot, with no digest and no patch.
  std::string since;
  RECORD(ChangesRequest, workspace_id, paths, patch, policy, since)
};

// No reply lists more paths than this. Its counts are of all.
inline constexpr std::size_t kMostListed = 10'000;

struct Changes {
  std::vector<Change> listed;
  std::uint64_t count = 0;
  std::uint64_t ignored_files = 0;
  std::uint64_t git_files = 0;
  std::uint64_t commits = 0;
  // A hash of all that an apply of the same paths would write.
  std::string digest;
  std::string source;
  // Then the host's edits show in the workspace too, and are not among these.
  bool follows_source = false;
  std::vector<std::string> warnings;
  RECORD(Changes, listed, count, ignored_files, git_files, commits, digest, source, follows_source,
         warnings)

  [[nodiscard]] bool empty() const { return count + ignored_files + git_files + commits == 0; }
};

// Applied.
struct ApplyRequest {
  std::string workspace_id;
  std::vector<std::string> paths;
  // If set, nothing is written unless the changes still have this digest.
  std::string digest;
  // A narrowed connection can set neither.
  bool force = false;
  bool include_protected = false;
  Policy policy;
  RECORD(ApplyRequest, workspace_id, paths, digest, force, include_protected, policy)
};

struct Applied {
  std::vector<std::string> paths;
  std::uint64_t count = 0;
  // Protected paths.
  std::vector<std::string> skipped;
  // If there are any and nothing was forced, nothing was written.
  std::vector<std::string> conflicts;
  std::uint64_t ignored_files = 0;
  std::vector<std::string> branches;
  std::vector<std::string> warnings;
  // Not all of that can arrive as a branch: what was only staged, for one.
  bool git_changed = false;
  // A shell command that brings the workspace's HEAD into the user's current branch.
  std::string merge_command;
  RECORD(Applied, paths, count, skipped, conflicts, ignored_files, branches, warnings, git_changed,
         merge_command)
};

enum class SnapshotAction : std::uint8_t { create, restore, list, remove, last = remove };

// Snapshots.
struct SnapshotRequest {
  std::string workspace_id;
  SnapshotAction action = SnapshotAction::list;
  // To create, empty for the next free number.
  std::string name;
  RECORD(SnapshotRequest, workspace_id, action, name)
};

struct SnapshotInfo {
  std::string name;
  std::int64_t created = 0;
  RECORD(SnapshotInfo, name, created)
};

struct Snapshots {
  // The one that was acted on.
  std::string name;
  // The oldest is first.
  std::vector<SnapshotInfo> all;
  // The commands that a restore ended.
  std::vector<std::string> stopped;
  RECORD(Snapshots, name, all, stopped)
};

}  // namespace sandboxd
