#pragma once

#include "base/folder.h"

namespace sandboxd {

struct TreeUsage {
  std::uint64_t bytes = 0;
  std::uint64_t largest_file = 0;
  // A folder could not be read, so the real usage may be higher.
  bool incomplete = false;
  // Folders nest so deeply that the walk gave up.
  bool too_deep = false;
  RECORD(TreeUsage, bytes, largest_file, incomplete, too_deep)

  void add(const TreeUsage& other);
};

inline constexpr int kDeepestTree = 512;

// Counts allocated blocks, with a minimum of 512 bytes per entry so that empty files count too.
[[nodiscard]] TreeUsage measure_tree(const Folder& top);

}  // namespace sandboxd
