#pragma once

#include <map>
#include <variant>

#include "ipc/messages.h"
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
  RECORD(WorkerPermissions, readable, writable, uid, gid)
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

// Changes. The patch goes to the descriptor that is sent with this, if one is.
struct ReviewParams {
  LayerStack stack;
  std::vector<std::string> paths;
  bool with_digest = true;
  std::string since;
  // The project's place in its work tree.
  std::string patch_prefix;
  RECORD(ReviewParams, stack, paths, with_digest, since, patch_prefix)
};

// Applied.
struct ApplyParams {
  LayerStack stack;
  ApplyRequest request;
  RECORD(ApplyParams, stack, request)
};

enum class Maintenance : std::uint8_t {
  recover,
  prune,
  snapshot,
  restore,
  drop_snapshot,
  fork,
  last = fork
};

// Done.
struct MaintenanceParams {
  LayerStack stack;
  Maintenance task = Maintenance::recover;
  // The snapshot, or the fork's folder.
  std::string name;
  RECORD(MaintenanceParams, stack, task, name)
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

using WorkerRequest = std::variant<WorkerPermissions, CloneParams, ReviewParams, ApplyParams,
                                   MaintenanceParams, IndexParams, CheckoutParams, UnpackParams>;
using WorkerReply =
    std::variant<Error, Notice, Done, Cloned, Changes, Applied, CheckoutOwnership, Unpacked>;

}  // namespace sandboxd
