#pragma once

#include <string>
#include <vector>

#include "worker/tree.h"
#include "workspace/orders.h"

namespace sandboxd {

struct Difference : Change {
  // The length of the shortest ignored path that this is within, or 0.
  std::size_t ignored_from = 0;
  // Git's own business, which is never applied as a file.
  bool is_git_state = false;
  // Another line of a listing stands for it: a folder's files do, and a new .git for what it holds.
  bool is_implied = false;
  // Of the new file, or else the old one, in nanoseconds since 1970.
  std::int64_t modified = 0;
  // Of the new content, once a digest has been made.
  std::string hash;

  [[nodiscard]] bool is_folder() const { return S_ISDIR(new_mode != 0 ? new_mode : old_mode); }
};

// A workspace against what it started from, or last applied.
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

  static Result<Comparison> of(const Stack& stack);

  // Those within the given paths, or all. An ignored one is chosen only by its own name, or that
  // of an ignored folder above it.
  Result<std::vector<Difference*>> choose(const std::vector<std::string>& paths);
  [[nodiscard]] std::uint64_t ignored_files_beside(const std::vector<Difference*>& chosen) const;
};

[[nodiscard]] std::vector<std::string> with_top_layer(std::string top,
                                                      std::vector<std::string> lower);

}  // namespace sandboxd
