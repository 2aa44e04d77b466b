#pragma once

#include "daemon/job.h"

namespace sandboxd {

// The jobs that can be reached by handle: those that run, and each owner's last few that have
// ended.
class JobTable {
 public:
  explicit JobTable(Host& host) : host_(host) {}

  // Takes over the driving of the job.
  Result<> adopt(const std::shared_ptr<Job>& job, const std::string& owner, bool listed = true);
  [[nodiscard]] std::shared_ptr<Job> find(const std::string& id) const;
  [[nodiscard]] std::vector<std::shared_ptr<Job>> all() const;

 private:
  Host& host_;
  mutable std::mutex mutex_;
  // The oldest is first.
  std::vector<std::shared_ptr<Job>> jobs_;
};

}  // namespace sandboxd
