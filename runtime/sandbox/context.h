#pragma once

#include "host/mount_table.h"
#include "limits/idle_watcher.h"
#include "sandbox/hidden_search.h"
#include "sandbox/machine.h"
#include "sandbox/open_sandboxes.h"
#include "sandbox/scratch.h"
#include "sandbox/shared_inotify.h"
#include "spawn/id_mapper.h"
#include "telemetry/telemetry.h"
#include "threads/threads.h"

namespace sandboxd {

// What all sandboxes of one daemon share. Each part is constant, or safe from any thread.
struct SandboxContext {
  const Machine& machine;
  Scheduler& scheduler;
  Telemetry& telemetry;
  Scratch scratch;
  MountWatcher mounts;
  IdMapper id_mapper{machine.identity.on_host};
  DiskGrowth disk_growth{machine.locations.state_folder};
  IdleWatcher idle{disk_growth};
  SharedInotify inotify;
  HiddenSearches hidden{mounts};
  OpenSandboxes open_sandboxes;
  std::atomic<std::uint64_t> next_sandbox = 0;
  std::atomic<std::size_t> next_cpu = 0;
};

}  // namespace sandboxd
