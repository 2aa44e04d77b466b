// File contents as scanned by earlier runs. The workload can damage the cache, so it is validated
// like any input, and a bad part is ignored. Each record is valid on its own, so runs may overlap.
#pragma once

#include <unordered_map>

#include "mcp/analysis/source/tree.h"

namespace sandboxd::analysis {

class Cache {
 public:
  // `languages` must outlive the cache.
  Cache(std::string bytes, const Languages& languages);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() = default;

  // Returns nullopt if the file is not cached or has changed since.
  [[nodiscard]] std::optional<Content> find(const File& file) const;

  struct Update {
    std::string bytes;
    // If true, append `bytes` to the cache file. Otherwise replace the file with them.
    bool are_added = false;
  };
  // Returns the write that stores `tree` in the cache and keeps the records of files outside that
  // tree. `walk_time` is when the walk of `tree` began.
  [[nodiscard]] Update update_for(const Tree& tree, std::int64_t walk_time) const;

 private:
  std::string bytes_;
  const Languages& languages_;
  // From a path to its record.
  std::unordered_map<std::string_view, std::string_view> records_;
  // How many more bytes may be appended. After that the cache is rewritten, which drops stale
  // records.
  std::size_t room_to_add_ = 0;
};

}  // namespace sandboxd::analysis
