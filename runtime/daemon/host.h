#pragma once

#include <atomic>

#include "base/locations.h"
#include "daemon/key_ring.h"
#include "daemon/log.h"
#include "daemon/scratch.h"
#include "daemon/tasks.h"
#include "journal/journal.h"
#include "limits/cgroup_tree.h"
#include "policy/config.h"
#include "spawn/filter_cache.h"
#include "spawn/id_mapper.h"
#include "spawn/mount_table.h"
#include "workspace/bases.h"
#include "workspace/disk_reserve.h"
#include "workspace/images.h"
#include "workspace/store.h"

namespace sandboxd {

class Counters {
 public:
  void add(const std::string& name, std::uint64_t amount = 1) {
    const std::scoped_lock lock(mutex_);
    counts_[name] += amount;
  }
  [[nodiscard]] std::map<std::string, std::uint64_t> all() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::uint64_t> counts_;
};

// What all sandboxes of one daemon share. Everything here is constant or safe from any thread.
struct Host {
  Config config;
  // With links resolved.
  Locations locations;
  Identity identity;
  Result<CgroupTree> cgroups;
  std::vector<std::uint32_t> cpus;
  // The hard limits of the client that started the daemon, by name.
  std::string inherited_limits;
  // Readable once the daemon has begun to stop.
  Fd stopping;
  // Each worker holds this too, so it outlasts a daemon that is killed, until they have ended.
  Fd worker_lock;

  IdMapper id_mapper{identity.on_host};
  Scratch scratch{locations.state_folder + "/scratch", config.pool_size};
  WorkspaceStore store{locations.state_folder};
  DiskReserve reserve{locations.state_folder};
  BaseStore bases{locations.state_folder};
  ImageStore images{locations.state_folder};
  KeyRing keys{locations.state_folder + "/keys.json"};
  Journal journal{locations.state_folder + "/journal.db", config.journal_retention, log_if_failed};
  // Milliseconds since 1970.
  std::int64_t started = unix_milliseconds();
  MountWatcher mounts;
  FilterCache filters;
  Counters counters;
  std::atomic<std::uint64_t> next_sandbox = 0;
  std::atomic<std::size_t> next_cpu = 0;
  Threads threads;
  // More than there are cores to keep busy, since teardown mostly waits for the kernel.
  Background background{5};

  [[nodiscard]] bool kernel_limits_cpu() const {
    return cgroups && cgroups->controllers.contains("cpu");
  }
};

}  // namespace sandboxd
