// What earlier runs read. The workload can damage the cache, so it is checked like any input, and a
// bad one counts as none. Runs that overlap each replace it whole.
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
  // The bytes of the next cache: `tree`, whose walk began at `walk_time`, and what this one has
  // from outside that tree.
  [[nodiscard]] std::string updated(const Tree& tree, std::int64_t walk_time) const;

 private:
  std::string bytes_;
  const Languages& languages_;
  // From a path to its record.
  std::unordered_map<std::string_view, std::string_view> records_;
};

}  // namespace sandboxd::analysis
