#include "sandbox/machine.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/folder.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// An ordinary user cannot raise these again, so each workload inherits them.
std::string hard_limits() {
  std::vector<std::string> found;
  for (const auto& [resource, option] : {std::pair{RLIMIT_CPU, "-t"},
                                         {RLIMIT_FSIZE, "-f"},
                                         {RLIMIT_AS, "-v"},
                                         {RLIMIT_DATA, "-d"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_max != RLIM_INFINITY)
      found.push_back(cat("ulimit ", option));
  }
  return join(found, " and ");
}

std::vector<std::uint32_t> usable_cpus() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

Result<Machine> Machine::inspect(const Config& config, Locations locations) {
  for (std::string* folder :
       {&locations.config_folder, &locations.state_folder, locations.socket_folders.data()}) {
    TRY(Folder::create(*folder));
    *folder = TRY(real_path(*folder));
  }
  Identity identity =
      TRY(Identity::of_this_daemon(static_cast<std::uint32_t>(config.root_workload_id)));
  Result<CgroupTree> cgroups = claim_cgroup_tree(config.cgroup);
  if (!cgroups && config.cgroup.starts_with('/'))
    return fail(cgroups.error().while_doing("the configured cgroup"));
  // Init moves each command between two children of this cgroup, with the workload's uid.
  if (cgroups) TRY(identity.chown_to_workload(AT_FDCWD, cgroups->path + "/cgroup.procs"));
  return Machine{std::move(locations), std::move(identity), std::move(cgroups), usable_cpus(),
                 hard_limits()};
}

}  // namespace sandboxd
