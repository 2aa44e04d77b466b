#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/folder.h"
#include "base/tree/changed_paths.h"
#include "policy/caller.h"

namespace sandboxd {

// The protected paths in a folder that a workload can write to directly.
struct ProtectedFiles {
  // Relative paths.
  std::map<std::string, FileId> found;
  // The .git folders, and the subfolders of them that were searched.
  std::set<std::string> git_folders;
  // False if a folder was missed. The search is breadth-first and stops after 20,000 entries.
  bool complete = true;

  // One of those could not be read.
  bool has_unreadable_folder = false;
  bool operator==(const ProtectedFiles&) const = default;
};

// Searches the `changed` paths, and takes all others from an `earlier` search with the same
// patterns. Those must include the indirectly protected ones.
[[nodiscard]] ProtectedFiles find_protected_files(const std::string& folder,
                                                  const std::vector<std::string>& patterns,
                                                  const ChangedPaths& changed,
                                                  ProtectedFiles earlier);
// Whether the search can enter a folder at this path. It needs none of the others' changes.
[[nodiscard]] bool may_hold_protected_files(const std::string& path);

// Returns patterns for paths that are used through a protected name: the targets of symlinks among
// the hooks and the top folder's protected paths, core.hooksPath, and the files that git's
// configuration includes.
[[nodiscard]] std::vector<std::string> indirectly_protected(
    const std::string& folder, const std::vector<std::string>& patterns, const GitUser& user);

}  // namespace sandboxd
