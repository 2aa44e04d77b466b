#pragma once

#include <set>

#include "base/folder.h"
#include "host/identity.h"

namespace sandboxd {

// What an overlay cannot take from the source itself is copied into a lower layer, the copy layer.
struct CopiedPaths {
  // The source cannot be a layer at all.
  bool everything = false;
  // Otherwise these relative paths, and the folders above them.
  std::set<std::string> paths;
  std::vector<std::string> skipped;
  bool operator==(const CopiedPaths&) const = default;

  [[nodiscard]] bool empty() const { return !everything && paths.empty(); }
};

// Brings `layer` up to date, copying only what differs. Fails past `most_bytes`.
Result<> update_copy_layer(const Folder& source, const Folder& layer, const CopiedPaths& wanted,
                           const Identity& identity, std::uint64_t most_bytes);

}  // namespace sandboxd
