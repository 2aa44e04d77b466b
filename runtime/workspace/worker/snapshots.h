#pragma once

#include <set>
#include <string>

#include "base/error.h"
#include "store/workspace_folder.h"

namespace sandboxd {

// A snapshot is a manifest of a workspace's changes/ folder, plus a blob for each file that no
// earlier snapshot has. It does not include the source or the bases.

Result<> take_snapshot(const WorkspaceFolder& workspace, const std::string& name);
// Atomic: the workspace ends up with either its old files or the snapshot's.
Result<> restore_snapshot(const WorkspaceFolder& workspace, const std::string& name);
Result<> drop_snapshot(const WorkspaceFolder& workspace, const std::string& name);

struct WrittenPaths {
  // Relative to the project. A folder is here only if it is new, or has taken another's place.
  std::set<std::string> present;
  std::set<std::string> gone;
  // The number of paths written in layers other than the project's.
  std::uint64_t elsewhere = 0;
};
Result<WrittenPaths> written_since(const WorkspaceFolder& workspace, const std::string& name);

// Gives the fork the workspace's files as its ancestor in common with `original`, a unique name.
// Unless they are few, `unpack_fork` must then put them in place. `current` may name a snapshot
// since which nothing has changed.
Result<> copy_to_fork(const WorkspaceFolder& from, const std::string& original,
                      const WorkspaceFolder& fork, const std::string& current);
Result<> unpack_fork(const WorkspaceFolder& fork);

// Keeps the workspace's files as its ancestor in common with another.
Result<> keep_ancestor(const WorkspaceFolder& workspace, const std::string& other);
// Builds an ancestor's layers in the new folder `into`, without the project's files that
// `workspace` still has as they were. Gives the paths of those.
Result<std::set<std::string>> unpack_ancestor(const std::string& ancestor,
                                              const WorkspaceFolder& workspace,
                                              const std::string& into);

}  // namespace sandboxd
