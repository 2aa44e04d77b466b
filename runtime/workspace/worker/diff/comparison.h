#pragma once

#include <string>
#include <vector>

#include "workspace/protocol/messages.h"
#include "workspace/worker/diff/file_merge.h"
#include "workspace/worker/diff/tree.h"

namespace sandboxd {

struct Difference : Change {
  // The length of the shortest ignored path that contains this one, or 0.
  std::size_t ignored_from = 0;
  // Git's internal state, which is never applied as a file.
  bool is_git_state = false;
  // Left out of listings because another entry implies it: a folder is implied by its files, and
  // the content of a new .git by that .git.
  bool is_implied = false;
  // The modification time of the new file, or else the old one, in nanoseconds since 1970.
  std::int64_t modified = 0;

  // What an apply writes, where that is not the workspace's file: a merge, or some of its hunks.
  std::optional<FileVersion> result;

  [[nodiscard]] bool is_folder() const { return S_ISDIR(new_mode != 0 ? new_mode : old_mode); }
};

// The differences between a workspace and the state that it started from or last applied.
struct Comparison {
  Tree before;
  Tree after;
  // The source as it is now.
  Tree source;
  // Each folder comes before what it holds.
  std::vector<Difference> differences;
  // The .git folders that both sides have, and that have changed.
  std::vector<std::string> git_folders;

  std::vector<std::string> warnings;
  // Whether a conflict's patch shows what a forced apply would do.
  bool shows_overwrites = false;

  // With `is_quick`, a new ignored folder counts as one file, unless the result could differ.
  static Result<Comparison> of(const LayerStack& stack, bool is_quick = false);

  // Returns the differences that `paths` match, or all if they only exclude. An ignored path is
  // chosen only if it, or an ignored folder above it, is named.
  Result<std::vector<Difference*>> choose(const PathPatterns& paths);
  // What a patch goes from: for a merge, the source's file.
  [[nodiscard]] Result<Found> old_entry(const Difference& difference) const {
    return (difference.merged || (difference.conflict && shows_overwrites) ? source : before)
        .find_path(difference.path);
  }
  [[nodiscard]] std::uint64_t ignored_files_beside(const std::vector<Difference*>& chosen) const;
};

[[nodiscard]] std::vector<std::string> with_top_layer(std::string top,
                                                      std::vector<std::string> lower);

}  // namespace sandboxd
