#include "spawn/filter_cache.h"

#include <algorithm>

namespace sandboxd {

Result<FilterCache::Found> FilterCache::get(const SeccompPolicy& policy,
                                            const FilterOptions& options) {
  constexpr std::size_t kMostEntries = 32;
  std::unique_lock lock(mutex_);
  const auto find = [&] {
    return std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.options == options && entry.policy == policy;
    });
  };
  if (const auto found = find(); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return Found{found->file, true};
  }
  // One slow profile must not hold up the runs that use another.
  lock.unlock();
  Fd file = TRY(make_sealed_file("filter", as_bytes(TRY(compile_filter(policy, options)))));
  lock.lock();
  if (const auto found = find(); found != entries_.end()) return Found{found->file, false};
  entries_.push_front({policy, options, std::make_shared<const Fd>(std::move(file))});
  if (entries_.size() > kMostEntries) entries_.pop_back();
  return Found{entries_.front().file, false};
}

}  // namespace sandboxd
