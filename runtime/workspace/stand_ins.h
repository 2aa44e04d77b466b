#pragma once

#include <set>

#include "base/folder.h"
#include "spawn/identity.h"

namespace sandboxd {

// What an overlay cannot take from the source itself is copied into a lower layer of stand-ins.
struct StandIns {
  // The source cannot be a layer at all.
  bool everything = false;
  // Otherwise these relative paths, and the folders above them.
  std::set<std::string> paths;
  std::vector<std::string> skipped;
  bool operator==(const StandIns&) const = default;

  [[nodiscard]] bool empty() const { return !everything && paths.empty(); }
};

// Brings `layer` up to date, copying only what differs. Fails past `most_bytes`.
Result<> update_stand_ins(const Folder& source, const Folder& layer, const StandIns& wanted,
                          const Identity& identity, std::uint64_t most_bytes);

}  // namespace sandboxd
