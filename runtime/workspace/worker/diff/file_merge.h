#pragma once

#include "workspace/layers/merge_bases.h"
#include "workspace/worker/diff/tree.h"

namespace sandboxd {

// A regular file of at most kLargestMerged.
struct FileVersion {
  mode_t mode = 0;
  std::string content;
  bool operator==(const FileVersion&) const = default;

  // Nothing for any other entry, or one that cannot be read.
  [[nodiscard]] static std::optional<FileVersion> of(const Found& entry);
  // The mode is set exactly, whatever the umask.
  [[nodiscard]] Result<> write(const Folder& folder, const std::string& name) const;
};

// Merges as `git merge-file` does, and takes the mode from the side that has changed it. Gives
// nothing if the changes overlap, if both changed a binary file, or if a version is missing.
[[nodiscard]] std::optional<FileVersion> merge_files(const std::optional<FileVersion>& base,
                                                     const std::optional<FileVersion>& ours,
                                                     const std::optional<FileVersion>& theirs);

// The base of a live workspace's file, if it is known. Either side may still have its content.
[[nodiscard]] std::optional<FileVersion> base_of(const Baseline& baseline, const MergeBases& bases,
                                                 const std::string& path, const Found& ours,
                                                 const Found& theirs);

}  // namespace sandboxd
