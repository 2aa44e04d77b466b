#pragma once

#include <list>

#include "view/view.h"

namespace sandboxd {

// Caches the results of compute_view until something that it read changes.
class ViewCache {
 public:
  Result<View> get(const Caller& caller, const ProjectView& project, const Identity& identity,
                   const Locations& locations, const MountTable& mounts);

 private:
  struct Entry {
    Caller caller;
    ProjectView project;
    View view;
  };

  std::mutex mutex_;
  HostFiles files_;
  std::list<Entry> entries_;
  std::uint64_t mount_generation_ = 0;
  Clock::time_point started_;
};

}  // namespace sandboxd
