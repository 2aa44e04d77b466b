#pragma once

#include <sched.h>

#include "base/fd.h"
#include "seccomp/bpf.h"

namespace sandboxd {

// The restrictions that apply to each command, but not to init.
struct Confinement {
  BpfProgram filter;
  Fd cgroup;
  std::uint64_t largest_file = 0;
  std::optional<std::uint64_t> most_tasks;
  cpu_set_t cpus{};
};

}  // namespace sandboxd
