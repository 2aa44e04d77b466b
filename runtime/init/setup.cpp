#include "init/setup.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process/capabilities.h"
#include "base/step_timer.h"
#include "egress/setup/sandbox_network.h"
#include "init/root_builder.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

Result<> become_workload_user(const InitConfig& config) {
  if (!config.switch_user) return {};
  TRY(check(setgroups(0, nullptr), "drop root's groups"));
  TRY(check(setresgid(config.gid, config.gid, config.gid), "set the group id"));
  TRY(check(setresuid(config.uid, config.uid, config.uid), "set the user id"));
  // A change of user resets this flag to the host's fs.suid_dumpable.
  return check(prctl(PR_SET_DUMPABLE, 0), "hide from ptrace");
}

Result<> set_host_name() {
  TRY(check(sethostname(kHostname.data(), kHostname.size()), "set the host name"));
  return check(setdomainname("", 0), "clear the domain name");
}

// The setting belongs to the sandbox's own network namespace, where no port is anybody else's.
Result<> open_low_ports(const Folder& settings) {
  return write_all(TRY(settings.open_file("net/ipv4/ip_unprivileged_port_start", O_WRONLY)).get(),
                   "0");
}

Result<> drop_privileges(const InitConfig& config) {
  TRY(forbid_new_privileges());
  // Each command's cgroup namespace is created as it enters its cgroup, which needs CAP_SYS_ADMIN.
  return config.has_cgroup ? keep_only_capabilities({CAP_SYS_ADMIN}) : keep_only_capabilities({});
}

Result<Confinement> read_confinement(const InitConfig& config, std::vector<Fd>& descriptors) {
  if (descriptors.size() < (config.has_cgroup ? 2 : 1))
    return invalid("the configuration lacks descriptors");
  Confinement confinement{.filter = program_from_bytes(TRY(read_from_start(descriptors[0].get()))),
                          .memory = config.memory,
                          .largest_file = config.largest_file,
                          .most_tasks = config.most_tasks};
  if (config.has_cgroup) confinement.cgroup = std::move(descriptors[1]);
  for (const std::uint32_t cpu : config.cpus) CPU_SET(cpu, &confinement.cpus);
  return confinement;
}

}  // namespace

Result<Confinement> set_up_sandbox(const InitConfig& config, std::vector<Fd> descriptors,
                                   const Fd& control) {
  Confinement confinement = TRY(read_confinement(config, descriptors));
  RootBuilder root(config, descriptors);
  StepTimer timer;
  const auto step = [&](std::string_view name, Result<> outcome) {
    timer.finished(name);
    return outcome;
  };
  umask(0);
  TRY(step("open sources", root.open_sources()));
  TRY(step("switch user", become_workload_user(config)));
  TRY(step("mount", root.mount_all()));
  TRY(step("enter root", root.enter()));
  TRY(step("host name", set_host_name()));
  std::vector<Fd> sockets =
      TRY(build_sandbox_network(config.egress_ports, config.host_ports, config.spare_sockets));
  if (config.egress_ports.empty() && config.host_ports.empty()) {
    confinement.name_server = std::move(sockets.at(0));
    sockets.clear();
  }
  TRY(step("network", open_low_ports(root.kernel_settings())));
  TRY(step("drop privileges", drop_privileges(config)));

  const Fd proc = TRY(open_file("/proc", O_RDONLY | O_DIRECTORY));
  // This file lists the shared memory segments of the IPC namespace that opened it. Kernels without
  // SysV IPC do not have it.
  const Fd segments = TRY(
      open_file(access("/proc/sysvipc", F_OK) == 0 ? "/proc/sysvipc/shm" : "/dev/null", O_RDONLY));
  const auto mount = std::ranges::find_if(config.mounts, &Mount::is_project);
  const Fd project = TRY(open_file(mount == config.mounts.end() ? "/" : mount->target, O_PATH));
  std::vector<int> handles{proc.get(), root.memory_files().get(), segments.get(), project.get()};
  for (const Fd& overlay : root.kept_overlays()) handles.push_back(overlay.get());
  for (const Fd& socket : sockets) handles.push_back(socket.get());
  TRY(send<InitReply>(
      control, SandboxReady{timer.summary(), static_cast<std::uint32_t>(sockets.size())}, handles));
  return confinement;
}

}  // namespace sandboxd
