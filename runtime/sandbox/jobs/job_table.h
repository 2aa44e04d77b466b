#pragma once

#include "sandbox/jobs/job.h"

namespace sandboxd {

// The jobs that can be reached by handle: those that run, and each owner's last few that have
// ended.
class JobTable {
 public:
  explicit JobTable(ThreadGroup& threads) : threads_(threads) {}

  // Drives the job from now on, on a thread of its own. One that is not `listed` has no handle.
  Result<> adopt(const std::shared_ptr<Job>& job, bool listed = true);
  [[nodiscard]] std::shared_ptr<Job> find(const std::string& id) const;
  [[nodiscard]] std::vector<std::shared_ptr<Job>> all() const;

 private:
  ThreadGroup& threads_;
  mutable std::mutex mutex_;
  // The oldest is first.
  std::vector<std::shared_ptr<Job>> jobs_;
};

}  // namespace sandboxd
