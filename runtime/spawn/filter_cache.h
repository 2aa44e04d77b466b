#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "base/fd.h"
#include "seccomp/filter.h"

namespace sandboxd {

// Compiling takes milliseconds, so each filter is kept as a sealed file that init reads.
class FilterCache {
 public:
  struct Found {
    std::shared_ptr<const Fd> file;
    bool was_cached = false;
  };

  // The cache key is the full value of both arguments, never a name or a hash.
  Result<Found> get(const SeccompPolicy& policy, const FilterOptions& options);

 private:
  struct Entry {
    SeccompPolicy policy;
    FilterOptions options;
    std::shared_ptr<const Fd> file;
  };

  std::mutex mutex_;
  // The most recently used is first.
  std::list<Entry> entries_;
};

}  // namespace sandboxd
