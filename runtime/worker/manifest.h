#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/folder.h"

namespace sandboxd {

// All that is in a tree of layers, but for the content of its files.
struct Manifest {
  struct Item {
    std::uint32_t mode = 0;
    // Nanoseconds since 1970.
    std::int64_t modified = 0;
    // A link's target, or the name of a file's blob. Hard links have one blob.
    std::string text;
    bool opaque = false;
    // While these two stay, so does a file's content.
    std::uint64_t inode = 0;
    std::int64_t changed = 0;
    // Of a file's content. Only a snapshot has it, and none of version 0.1.0.
    std::string hash;
    RECORD(Item, mode, modified, text, opaque, inode, changed, hash)
  };

  // By relative path, so each folder comes before what it holds.
  std::map<std::string, Item> items;
  RECORD(Manifest, items)

  static Result<Manifest> of(const Folder& top);

  // Puts a regular file with the item's content at a name.
  using MakeFile = std::function<Result<>(const std::string& path, const Item&,
                                          const Folder& folder, const std::string& name)>;
  // In an empty folder.
  [[nodiscard]] Result<> build(const Folder& top, const MakeFile& make_file) const;
};

}  // namespace sandboxd
