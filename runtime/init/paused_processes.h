#pragma once

#include <sys/types.h>

#include <vector>

#include "base/error.h"

namespace sandboxd {

// For want of a cgroup to freeze: stops the descendants of the shepherds, for as long as it lives.
// A process that was stopped already stays so afterwards.
class PausedProcesses {
 public:
  explicit PausedProcesses(const std::vector<pid_t>& shepherds);
  PausedProcesses(const PausedProcesses&) = delete;
  PausedProcesses& operator=(const PausedProcesses&) = delete;
  ~PausedProcesses();

 private:
  std::vector<pid_t> stopped_;
};

// A shepherd may be in the middle of lifting a folder for a workload that is paused.
Result<> await_rest(const std::vector<pid_t>& shepherds);

}  // namespace sandboxd
