#pragma once

#include <map>
#include <variant>

#include "ipc/messages.h"
#include "model/source_edit.h"
#include "store/undo_store.h"
#include "store/workspace_folder.h"
#include "store/workspace_record.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {

// What the daemon and a worker say to each other: the daemon sends WorkerPermissions and one
// request, and the worker sends any Notices and one reply. Each request's comment ends with its
// reply's type.

// All that the worker can reach once it has its request.
struct WorkerPermissions {
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  // Root's worker creates files under these ids.
  std::optional<std::uint32_t> uid;
  std::uint32_t gid = 0;
  // The request may come with a folder, as a descriptor, that is writable too.
  bool takes_folder = false;
  RECORD(WorkerPermissions, readable, writable, uid, gid, takes_folder)
};

// A workspace's files.
struct LayerStack {
  WorkspaceRecord record;
  WorkspaceFolder folder;
  // What lies beneath the two upper layers, topmost first.
  std::vector<std::string> lower;
  std::vector<std::string> git_lower;
  std::map<std::string, std::string> outer_ignore_files;
  std::string global_ignore_rules;
  // Relative paths that the caller may not see.
  std::vector<std::string> hidden;
  RECORD(LayerStack, record, folder, lower, git_lower, outer_ignore_files, global_ignore_rules,
         hidden)
};

// Freezes `source` in the folder `base`: Cloned.
struct CloneParams {
  std::string source;
  std::string base;
  // A whole copy of the same source, on which a layer may do.
  std::string earlier_base;
  std::vector<std::string> skipped;
  std::uint64_t most_bytes = 0;
  RECORD(CloneParams, source, base, earlier_base, skipped, most_bytes)
};

struct Cloned {
  bool is_layer = false;
  // The layer would be empty, and was not made.
  bool is_unchanged = false;
  std::uint64_t bytes = 0;
  std::vector<std::string> warnings;
  RECORD(Cloned, is_layer, is_unchanged, bytes, warnings)
};

// One of the paths that a user has given.
struct PathPattern {
  // One way to read it, from the project's top: as a path, and as a glob if it can be one.
  struct Reading {
    std::string path;
    std::string glob;
    RECORD(Reading, path, glob)
  };

  // The first that matches a change counts.
  std::vector<Reading> readings;
  bool excludes = false;
  RECORD(PathPattern, readings, excludes)
};
using PathPatterns = std::vector<PathPattern>;

// Changes. The patch goes to the descriptor that is sent with this, if one is.
struct ReviewParams {
  LayerStack stack;
  PathPatterns paths;
  bool with_digest = true;
  std::string since;
  // The project's place in its work tree.
  std::string patch_prefix;
  bool for_person = false;
  // New ignored folders are not searched.
  bool is_quick = false;
  ReviewView view = ReviewView::none;
  RECORD(ReviewParams, stack, paths, with_digest, since, patch_prefix, for_person, is_quick, view)
};

// Applied.
struct ApplyParams {
  LayerStack stack;
  ApplyRequest request;
  PathPatterns paths;
  // Where to keep what is replaced, and how much of it. The path is empty if the disk is full.
  UndoFolder undo;
  std::uint64_t most_undo_bytes = 0;
  RECORD(ApplyParams, stack, request, paths, undo, most_undo_bytes)
};

// Puts back what an apply replaced: Updated.
struct UndoParams {
  LayerStack stack;
  UndoFolder undo;
  // Only looks for edits that are in the way.
  bool only_checks = false;
  RECORD(UndoParams, stack, undo, only_checks)
};

// Changes a workspace's upper layer: Updated. If the workspace has a sandbox, that is paused, and
// its project's folder is sent with this.
struct UpdateParams {
  enum class Task : std::uint8_t { follow, revert, merge, prepare_undo, recover, last = recover };

  Task task = Task::follow;
  LayerStack stack;
  // The sandbox's mount points within the project.
  std::vector<std::string> mounted;
  bool has_processes = false;
  bool has_watches = false;
  // To follow: what the host has done, and what the last scan has found.
  std::vector<SourceEdit> edits;
  std::vector<std::string> behind;
  // To revert.
  PathPatterns paths;
  // To merge: the other workspace, the manifest of the files that both once had, and
  // MergeRequest::is_last.
  std::optional<LayerStack> from;
  std::string ancestor;
  bool is_last = false;
  // To prepare.
  UndoFolder undo;
  RECORD(UpdateParams, task, stack, mounted, has_processes, has_watches, edits, behind, paths, from,
         ancestor, is_last, undo)
};

enum class Maintenance : std::uint8_t {
  recover,
  prune,
  snapshot,
  restore,
  drop_snapshot,
  keep_ancestor,
  unpack,
  fork,
  last = fork
};

// Done.
struct MaintenanceParams {
  LayerStack stack;
  Maintenance task = Maintenance::recover;
  // The snapshot, the fork's folder, or the workspace with which this one has its files in common.
  std::string name;
  // For a fork: a snapshot since which nothing has changed, if one is known.
  std::string current_snapshot;
  RECORD(MaintenanceParams, stack, task, name, current_snapshot)
};

// Gives `layer` an index in which git passes over all that is not within `shown`: Done.
struct IndexParams {
  std::string layer;
  // What lies beneath it, topmost first.
  std::vector<std::string> lower;
  std::string own_folder;
  std::string shown;
  RECORD(IndexParams, layer, lower, own_folder, shown)
};

// Decides whose a live workspace's checkouts are: CheckoutOwnership.
struct CheckoutParams {
  LayerStack stack;
  // The project's own, and a folder with a copy of the host's as it is now.
  std::optional<CheckoutPlace> main;
  std::string current;
  // Those of submodules and other repositories within the project, of which no copy is made.
  std::vector<CheckoutPlace> nested;
  // The file time at which the last command started.
  std::int64_t since = 0;
  RECORD(CheckoutParams, stack, main, current, nested, since)
};

struct CheckoutOwnership {
  // The main one holds work, and so must not follow the host.
  bool is_own = false;
  // And the host's HEAD is at another commit now.
  bool host_has_moved = false;
  RECORD(CheckoutOwnership, is_own, host_has_moved)
};

inline constexpr const char* kUnpackedTree = "tree";

// Makes kUnpackedTree in `draft` of the tarball or layout that is sent with this: Unpacked.
struct UnpackParams {
  std::string draft;
  std::uint64_t most_bytes = 0;
  // For one of these, nothing is made.
  std::vector<std::string> known_digests;
  RECORD(UnpackParams, draft, most_bytes, known_digests)
};

struct Unpacked {
  std::string digest;
  std::uint64_t bytes = 0;
  Environment environment;
  RECORD(Unpacked, digest, bytes, environment)
};

using WorkerRequest =
    std::variant<WorkerPermissions, CloneParams, ReviewParams, ApplyParams, MaintenanceParams,
                 IndexParams, CheckoutParams, UnpackParams, UndoParams, UpdateParams>;
using WorkerReply = std::variant<Error, Notice, Done, Cloned, Changes, Applied, CheckoutOwnership,
                                 Unpacked, Updated>;

}  // namespace sandboxd
