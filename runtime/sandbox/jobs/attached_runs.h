#pragma once

#include <mutex>

#include "base/lease.h"
#include "sandbox/jobs/job.h"

namespace sandboxd {

// The commands that run attached to a client, for the status. Safe from any thread.
class AttachedRuns {
 public:
  // The run is listed for as long as the result is held.
  Lease add(RunInfo info, std::weak_ptr<Job> job) {
    Lease listing = Lease::create();
    const std::scoped_lock lock(mutex_);
    std::erase_if(runs_, [](const Run& run) { return !run.listing.is_held(); });
    runs_.push_back({std::move(info), std::move(job), Lease::Observer(listing)});
    return listing;
  }

  // False if there is no such run.
  bool stop(const std::string& id) const {
    const std::scoped_lock lock(mutex_);
    const auto run = std::ranges::find(runs_, id, [](const Run& each) { return each.info.id; });
    const auto job = run == runs_.end() ? nullptr : run->job.lock();
    if (job) job->cancel();
    return job != nullptr;
  }

  [[nodiscard]] std::vector<RunInfo> list() const {
    const std::scoped_lock lock(mutex_);
    std::vector<RunInfo> list;
    for (const Run& run : runs_) {
      if (run.listing.is_held())
        list.emplace_back(run.info).wall_ms = to_milliseconds(Clock::now() - run.start);
    }
    return list;
  }

 private:
  struct Run {
    RunInfo info;
    std::weak_ptr<Job> job;
    Lease::Observer listing;
    Clock::time_point start = Clock::now();
  };

  mutable std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace sandboxd
