#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/folder.h"
#include "wire/caller.h"

namespace sandboxd {

// The protected paths in a folder that a workload can write to directly.
struct ProtectedFiles {
  // Relative paths.
  std::map<std::string, FileId> found;
  // The folders of .git that lead to some of them.
  std::vector<std::string> git_folders;
  // The search goes top down, and ends after 20,000 entries.
  bool complete = true;

  bool operator==(const ProtectedFiles&) const = default;
};

[[nodiscard]] ProtectedFiles find_protected_files(const std::string& folder,
                                                  std::vector<std::string> patterns,
                                                  const GitUser& user);

// Patterns for the paths that are run under a protected name: where the links among hooks and the
// top folder's protected paths lead, core.hooksPath, and the files that git's settings include.
[[nodiscard]] std::vector<std::string> indirectly_protected(
    const std::string& folder, const std::vector<std::string>& patterns, const GitUser& user);

}  // namespace sandboxd
