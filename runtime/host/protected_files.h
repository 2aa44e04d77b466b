#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/folder.h"
#include "policy/caller.h"

namespace sandboxd {

// The protected paths in a folder that a workload can write to directly.
struct ProtectedFiles {
  // Relative paths.
  std::map<std::string, FileId> found;
  // The .git folders, and the subfolders of them that were searched.
  std::vector<std::string> git_folders;
  // False if a folder was missed. The search is breadth-first and stops after 20,000 entries.
  bool complete = true;

  bool operator==(const ProtectedFiles&) const = default;
};

[[nodiscard]] ProtectedFiles find_protected_files(const std::string& folder,
                                                  std::vector<std::string> patterns,
                                                  const GitUser& user);

// Returns patterns for paths that are used through a protected name: the targets of symlinks among
// the hooks and the top folder's protected paths, core.hooksPath, and the files that git's
// configuration includes.
[[nodiscard]] std::vector<std::string> indirectly_protected(
    const std::string& folder, const std::vector<std::string>& patterns, const GitUser& user);

}  // namespace sandboxd
