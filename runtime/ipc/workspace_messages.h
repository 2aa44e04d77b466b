#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"
#include "model/workspace_options.h"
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
  // The workspace's stored record cannot be read, so its source is unknown.
  bool damaged = false;
  std::uint64_t jobs = 0;
  // The size on disk as last measured, excluding the frozen copy of the source.
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  std::int64_t last_used = 0;
  std::optional<std::int64_t> expires;
  std::vector<std::string> warnings;
  // With no source, the folder from which it is found.
  std::string started_in;
  bool is_for_project = false;
  std::string last_command;
  std::int64_t last_applied = 0;
  RECORD(WorkspaceInfo, id, owner, source, sandbox_path, live, running, damaged, jobs, bytes,
         created, last_used, expires, warnings, started_in, is_for_project, last_command,
         last_applied)
};

// The reply is WorkspaceInfo, after any Notices of progress.
struct CreateWorkspaceRequest {
  // If empty, a random id is chosen.
  std::string workspace_id;
  // If `source` and `fork_of` are both empty, a narrowed connection uses its first root.
  std::string source;
  std::string fork_of;
  bool live = false;
  Policy policy;
  // Finds the source's lasting workspace, and makes it only if there is none.
  bool is_for_project = false;
  // With these, a new workspace has no source. A fork keeps the home and the image of its original.
  std::optional<WorkspaceOptions> options;
  RECORD(CreateWorkspaceRequest, workspace_id, source, fork_of, live, policy, is_for_project,
         options)
};

// Ends a workspace's processes and keeps its files. The reply is Done.
struct StopWorkspaceRequest {
  std::string workspace_id;
  RECORD(StopWorkspaceRequest, workspace_id)
};

// The reply is Removed.
struct RemoveWorkspaceRequest {
  std::string workspace_id;
  // Fail with a conflict if the workspace has a snapshot, or has run another command since its
  // first.
  bool only_if_unused = false;
  RECORD(RemoveWorkspaceRequest, workspace_id, only_if_unused)
};

// Removes expired workspaces, and frozen copies that no workspace uses. The reply is Removed.
struct CollectRequest {
  // Also removes those whose changes have all been applied.
  bool applied = false;
  RECORD(CollectRequest, applied)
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
  // Modes include the file type bits. A mode is 0 if the file does not exist on that side.
  std::uint32_t old_mode = 0;
  std::uint32_t new_mode = 0;
  std::uint64_t size = 0;
  // The host may run this file, so apply skips it by default.
  bool is_protected = false;
  // The user has changed this path in the source too.
  bool conflict = false;
  // The user has changed other lines of it, and an apply writes both sets of changes.
  bool merged = false;
  // These three are set only for a person. A binary file has no counts.
  std::string renamed_from;
  std::optional<std::uint64_t> lines_added;
  std::uint64_t lines_removed = 0;
  // The length of its part of the patch, if there is a patch.
  std::uint64_t patch_bytes = 0;
  // Of the workspace's file. Set with the digest.
  std::string hash;
  RECORD(Change, path, status, old_mode, new_mode, size, is_protected, conflict, merged,
         renamed_from, lines_added, lines_removed, patch_bytes, hash)
};

// What the review page reads. None of these pauses the workspace, or searches new ignored folders.
enum class ReviewView : std::uint8_t {
  none,
  // The patch has no binary content, and the digest is of just what the patch shows.
  whole,
  // The same for a small change. A large one gets no digest, and a patch of its first files.
  preview,
  // In place of the patch: one side of the only path.
  old_file,
  new_file,
  last = new_file,
};

// The reply is Changes. It carries the patch as a descriptor if one was requested.
struct ChangesRequest {
  std::string workspace_id;
  // Empty means all paths. They may be globs, and one that starts with ":!" excludes.
  std::vector<std::string> paths;
  bool patch = false;
  Policy policy;
  // If set, lists only the changes since this snapshot, with no digest and no patch.
  std::string since;
  // The caller's current folder, from which the paths may start too.
  std::string folder;
  // Finds renames and counts lines.
  bool for_person = false;
  // For a listing of workspaces: it gives counts alone, pauses nothing and is no use of the
  // workspace. It fails if another operation takes long.
  bool only_counts = false;
  ReviewView view = ReviewView::none;
  RECORD(ChangesRequest, workspace_id, paths, patch, policy, since, folder, for_person, only_counts,
         view)
};

// No reply lists more paths than this. The counts in a reply still include every path.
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
  // The workspace is live: the host's edits show in it too, and are not listed as changes.
  bool follows_source = false;
  std::vector<std::string> warnings;
  // For the page: the first few ignored files and folders that hold changes.
  std::vector<std::string> ignored;
  RECORD(Changes, listed, count, ignored_files, git_files, commits, digest, source, follows_source,
         warnings, ignored)

  [[nodiscard]] bool empty() const { return count + ignored_files + git_files + commits == 0; }
};

// The reply is Applied.
struct ApplyRequest {
  std::string workspace_id;
  std::vector<std::string> paths;
  // If set, nothing is written unless the changes still have this digest.
  std::string digest;
  // A narrowed connection cannot set `force` or `include_protected`.
  bool force = false;
  bool include_protected = false;
  Policy policy;
  // As in ChangesRequest.
  std::string folder;
  bool dry_run = false;
  // The hunks to leave out, by path and by their place in the patch. An empty list leaves out the
  // whole path.
  std::map<std::string, std::vector<std::uint32_t>> declined;
  // It follows every call of a server, so it passes over new ignored folders without counting their
  // files, and gets no journal entry if it has nothing to write.
  bool is_automatic = false;
  // The workspace is likely to be removed next, so tidying it is left to its next command.
  bool is_last = false;
  RECORD(ApplyRequest, workspace_id, paths, digest, force, include_protected, policy, folder,
         dry_run, declined, is_automatic, is_last)
};

struct Applied {
  std::vector<std::string> paths;
  std::uint64_t count = 0;
  // Protected paths that were not written.
  std::vector<std::string> skipped;
  // If there are conflicts and `force` was not set, nothing was written.
  std::vector<std::string> conflicts;
  std::uint64_t ignored_files = 0;
  std::vector<std::string> branches;
  std::vector<std::string> warnings;
  // Files in .git have changed. A branch cannot carry all such changes, such as staged files.
  bool git_changed = false;
  // A shell command that brings the workspace's HEAD into the user's current branch.
  std::string merge_command;
  // Those of `paths` that hold the user's changes too.
  std::vector<std::string> merged;
  // The number of commits that a dry run would put on a branch.
  std::uint64_t commits = 0;
  RECORD(Applied, paths, count, skipped, conflicts, ignored_files, branches, warnings, git_changed,
         merge_command, merged, commits)
};

// Drops a workspace's changes to these paths, which are as in ChangesRequest. The reply is Updated.
struct RevertRequest {
  std::string workspace_id;
  std::vector<std::string> paths;
  std::string folder;
  Policy policy;
  RECORD(RevertRequest, workspace_id, paths, folder, policy)
};

// Brings one workspace's changes into another of the same source. The reply is Updated.
struct MergeRequest {
  std::string from;
  std::string into;
  Policy policy;
  // `from` is about to be removed. So the merge is refused if it would leave behind a change in
  // .git, and nothing is kept for a next one.
  bool is_last = false;
  RECORD(MergeRequest, from, into, policy, is_last)
};

// Takes back the last apply of a workspace, or else the last one to `folder` or the nearest folder
// above it. A narrowed connection is refused. The reply is Updated.
struct UndoRequest {
  std::string workspace_id;
  std::string folder;
  // If `folder` is in a project, the last apply anywhere in that counts.
  std::string project;
  RECORD(UndoRequest, workspace_id, folder, project)
};

struct Updated {
  std::string workspace_id;
  std::vector<std::string> paths;
  std::uint64_t count = 0;
  // Those of `paths` that hold both sides' changes.
  std::vector<std::string> merged;
  // If there are any, nothing was changed.
  std::vector<std::string> conflicts;
  std::vector<std::string> warnings;
  // Some file could not be brought up to date yet, since a process is writing to it.
  bool is_unfinished = false;
  RECORD(Updated, workspace_id, paths, count, merged, conflicts, warnings, is_unfinished)

  void add(const std::string& path) {
    if (++count <= kMostListed) paths.push_back(path.substr(0, 400));
  }
};

enum class SnapshotAction : std::uint8_t { create, restore, list, remove, last = remove };

// The reply is Snapshots.
struct SnapshotRequest {
  std::string workspace_id;
  SnapshotAction action = SnapshotAction::list;
  // For `create`, an empty name means the next free number.
  std::string name;
  RECORD(SnapshotRequest, workspace_id, action, name)
};

struct Snapshots {
  // The snapshot that was acted on.
  std::string name;
  // The oldest is first.
  std::vector<SnapshotInfo> all;
  // The commands that a restore ended.
  std::vector<std::string> stopped;
  RECORD(Snapshots, name, all, stopped)
};

}  // namespace sandboxd
