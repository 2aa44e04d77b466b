#include "view/view_cache.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostEntries = 32;
// inotify does not see what another machine does to a network file system.
constexpr std::chrono::seconds kShortLifetime{10};
// Nor does it see a write through a hard link elsewhere.
constexpr std::chrono::seconds kLifetime{300};

}  // namespace

Result<View> ViewCache::get(const Caller& caller, const ProjectView& project,
                            const Identity& identity, const Locations& locations,
                            const MountTable& mounts) {
  const std::scoped_lock lock(mutex_);
  if (!files_.unchanged() || mounts.generation() != mount_generation_ ||
      Clock::now() > started_ + (files_.may_miss_changes() ? kShortLifetime : kLifetime) ||
      entries_.size() >= kMostEntries) {
    entries_.clear();
    files_.forget();
    mount_generation_ = mounts.generation();
    started_ = Clock::now();
  }
  for (const Entry& entry : entries_) {
    if (entry.project == project && entry.caller == caller) return entry.view;
  }
  View view = TRY(compute_view(caller, project, {identity, locations, mounts, files_}));
  entries_.push_front({caller, project, view});
  return view;
}

}  // namespace sandboxd
