#pragma once

#include <sched.h>

#include "base/fd.h"
#include "seccomp/bpf.h"

namespace sandboxd {

// The restrictions that apply to each command, but not to init.
struct Confinement {
  BpfProgram filter;
  Fd cgroup;
  // Only in a sandbox with no network. Nothing here reads from it.
  Fd name_server;
  std::uint64_t memory = 0;
  std::uint64_t largest_file = 0;
  std::optional<std::uint64_t> most_tasks;
  cpu_set_t cpus{};
};

}  // namespace sandboxd
