#pragma once

#include <set>
#include <string>

#include "workspace/store.h"

namespace sandboxd {

// A snapshot is a manifest of a workspace's changes/, and a blob for each file that no earlier one
// has. The source and the bases are no part of it.

Result<> take_snapshot(const WorkspaceFolder& workspace, const std::string& name);
// All at once: the workspace has its old files or the snapshot's.
Result<> restore_snapshot(const WorkspaceFolder& workspace, const std::string& name);
Result<> drop_snapshot(const WorkspaceFolder& workspace, const std::string& name);

struct WrittenPaths {
  // Relative to the project. A folder is here only if it is new, or has taken another's place.
  std::set<std::string> present;
  std::set<std::string> gone;
  // In the other layers.
  std::uint64_t elsewhere = 0;
};
Result<WrittenPaths> written_since(const WorkspaceFolder& workspace, const std::string& name);

Result<> copy_changes(const WorkspaceFolder& from, const WorkspaceFolder& to);

}  // namespace sandboxd
