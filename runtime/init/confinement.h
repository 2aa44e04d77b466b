#pragma once

#include <sched.h>

#include "base/fd.h"
#include "policy/bpf.h"

namespace sandboxd {

// What is put on each command, and not on init.
struct Confinement {
  BpfProgram filter;
  Fd cgroup;
  std::uint64_t largest_file = 0;
  std::optional<std::uint64_t> most_tasks;
  cpu_set_t cpus{};
};

}  // namespace sandboxd
