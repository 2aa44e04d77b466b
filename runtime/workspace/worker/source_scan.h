#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/folder.h"

namespace sandboxd {

// One folder of a source.
struct Listing {
  struct Item {
    std::string name;
    struct stat status{};
  };

  std::string path;
  struct stat status{};
  // The parent's index in the level above.
  std::size_t parent = 0;
  // Every entry that is not a folder.
  std::vector<Item> files;
  std::vector<Item> folders;
  bool is_unreadable = false;
  // Whether this folder belongs in the copy that is being made.
  bool wanted = true;
};

// The folders at each depth, from the top down.
using Levels = std::vector<std::vector<Listing>>;

// `skipped` holds relative paths. Sockets and devices are left out too.
Result<Levels> scan_source(const Folder& source, const std::vector<std::string>& skipped);

}  // namespace sandboxd
