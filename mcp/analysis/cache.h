// What earlier runs read. The workload can damage the cache, so it is checked like any input, and a
// bad part counts as none. Each record holds by itself, so runs may overlap.
#pragma once

#include <unordered_map>

#include "mcp/analysis/tree.h"

namespace sandboxd::analysis {

class Cache {
 public:
  // `languages` must outlive it.
  Cache(std::string bytes, const Languages& languages);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() = default;

  // Nothing if the file has changed since.
  [[nodiscard]] std::optional<Content> find(const File& file) const;

  struct Update {
    std::string bytes;
    // To the cache's end. Otherwise they take its place.
    bool are_added = false;
  };
  // What makes it hold `tree`, whose walk began at `walk_time`, and all that it has from outside
  // that tree.
  [[nodiscard]] Update update_for(const Tree& tree, std::int64_t walk_time) const;

 private:
  std::string bytes_;
  const Languages& languages_;
  // From a path to its record.
  std::unordered_map<std::string_view, std::string_view> records_;
  // Past this it is written afresh, which drops the records that are out of date.
  std::size_t room_to_add_ = 0;
};

}  // namespace sandboxd::analysis
