#pragma once

#include "host/identity.h"
#include "limits/cgroup_tree.h"
#include "policy/config.h"
#include "policy/locations.h"

namespace sandboxd {

// What the daemon found out about its machine and its account when it started. It never changes.
struct Machine {
  // With links resolved.
  Locations locations;
  Identity identity;
  // The error says why there is no cgroup.
  Result<CgroupTree> cgroups;
  std::vector<std::uint32_t> cpus;
  // The hard limits that the daemon inherited from the client that started it, by name.
  std::string inherited_limits;

  // It may move this process into a cgroup, so call it before any thread starts.
  static Result<Machine> inspect(const Config& config, Locations locations);

  [[nodiscard]] bool kernel_limits_cpu() const {
    return cgroups && cgroups->controllers.contains("cpu");
  }
};

}  // namespace sandboxd
