#include "base/tree/tree_usage.h"

#include <algorithm>
#include <unordered_set>

namespace sandboxd {
namespace {

constexpr std::uint64_t kBlock = 512;

void measure(const Folder& folder, int depth, std::unordered_set<ino_t>& linked, TreeUsage& usage) {
  for (const std::string& name : folder.readable_names()) {
    const auto status = folder.status(name);
    if (!status) {
      usage.incomplete |= errno == EACCES;
      continue;
    }
    const bool is_folder = S_ISDIR(status->st_mode);
    const bool counted =
        !is_folder && status->st_nlink > 1 && !linked.insert(status->st_ino).second;
    usage.bytes +=
        counted ? kBlock : std::max(kBlock, kBlock * static_cast<std::uint64_t>(status->st_blocks));
    if (!is_folder) {
      usage.largest_file =
          std::max(usage.largest_file, static_cast<std::uint64_t>(status->st_size));
    } else if (depth == kDeepestTree) {
      usage.too_deep = true;
    } else if (const auto child = folder.open_folder(name)) {
      measure(*child, depth + 1, linked, usage);
    } else {
      usage.incomplete |= child.error().error_number == EACCES;
    }
  }
}

}  // namespace

void TreeUsage::add(const TreeUsage& other) {
  bytes += other.bytes;
  largest_file = std::max(largest_file, other.largest_file);
  incomplete |= other.incomplete;
  too_deep |= other.too_deep;
}

TreeUsage measure_tree(const Folder& top) {
  TreeUsage usage;
  std::unordered_set<ino_t> linked;
  // Reopen the folder, because listing it moves the descriptor's position.
  if (const auto folder = top.open_folder("")) {
    measure(*folder, 0, linked, usage);
  } else {
    usage.incomplete = true;
  }
  return usage;
}

}  // namespace sandboxd
