#pragma once

#include <sys/types.h>

#include <vector>

#include "base/error.h"

namespace sandboxd {

// The fallback when there is no cgroup to freeze: keeps the shepherds' descendants stopped while
// this object exists. A process that was already stopped stays stopped afterwards.
class PausedProcesses {
 public:
  explicit PausedProcesses(const std::vector<pid_t>& shepherds);
  PausedProcesses(const PausedProcesses&) = delete;
  PausedProcesses& operator=(const PausedProcesses&) = delete;
  ~PausedProcesses();

 private:
  std::vector<pid_t> stopped_;
};

// Waits until the shepherds are idle. One may still be copying up a folder for a paused workload.
Result<> wait_for_idle_shepherds(const std::vector<pid_t>& shepherds);

}  // namespace sandboxd
