#include "sandbox/jobs/job_table.h"

#include <algorithm>

namespace sandboxd {

Result<> JobTable::adopt(const std::shared_ptr<Job>& job, bool listed) {
  constexpr std::ptrdiff_t kMostFinished = 32;

  TRY(job->share());
  if (job->over()) {
    job->drive_to_the_end();
  } else {
    TRY(threads_.start([job] { job->drive_to_the_end(); }));
  }
  if (!listed) return {};
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(job);
  const auto finished = [&](const auto& other) {
    return !other->active() && other->owner() == job->owner();
  };
  while (std::ranges::count_if(jobs_, finished) > kMostFinished) {
    jobs_.erase(std::ranges::find_if(jobs_, finished));
  }
  return {};
}

std::shared_ptr<Job> JobTable::find(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, id, &Job::id);
  return found == jobs_.end() ? nullptr : *found;
}

std::vector<std::shared_ptr<Job>> JobTable::all() const {
  const std::scoped_lock lock(mutex_);
  return jobs_;
}

}  // namespace sandboxd
