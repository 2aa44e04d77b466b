#include "init/setup.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/capabilities.h"
#include "base/files.h"
#include "base/step_timer.h"
#include "init/root_builder.h"
#include "net/sandbox_network.h"
#include "wire/init_messages.h"

namespace sandboxd {
namespace {

Result<> become_workload_user(const LaunchPlan& plan) {
  if (!plan.switch_user) return {};
  TRY(check(setgroups(0, nullptr), "drop root's groups"));
  TRY(check(setresgid(plan.gid, plan.gid, plan.gid), "set the group id"));
  TRY(check(setresuid(plan.uid, plan.uid, plan.uid), "set the user id"));
  // A change of user resets this flag to the host's fs.suid_dumpable.
  return check(prctl(PR_SET_DUMPABLE, 0), "hide from ptrace");
}

Result<> name_host() {
  TRY(check(sethostname(kHostname.data(), kHostname.size()), "set the host name"));
  return check(setdomainname("", 0), "clear the domain name");
}

Result<> drop_privileges(const LaunchPlan& plan) {
  TRY(forbid_new_privileges());
  // A command's cgroup namespace is made as it enters its cgroup, which takes this capability.
  return plan.has_cgroup ? keep_only_capabilities({CAP_SYS_ADMIN}) : keep_only_capabilities({});
}

Result<Confinement> read_confinement(const LaunchPlan& plan, std::vector<Fd>& descriptors) {
  if (descriptors.size() < (plan.has_cgroup ? 2 : 1)) return invalid("the plan lacks descriptors");
  Confinement confinement{.filter = program_from_bytes(TRY(read_from_start(descriptors[0].get()))),
                          .largest_file = plan.largest_file,
                          .most_tasks = plan.most_tasks};
  if (plan.has_cgroup) confinement.cgroup = std::move(descriptors[1]);
  for (const std::uint32_t cpu : plan.cpus) CPU_SET(cpu, &confinement.cpus);
  return confinement;
}

}  // namespace

Result<Confinement> set_up_sandbox(const LaunchPlan& plan, std::vector<Fd> descriptors,
                                   const Fd& control) {
  Confinement confinement = TRY(read_confinement(plan, descriptors));
  RootBuilder root(plan, descriptors);
  StepTimer timer;
  const auto step = [&](std::string_view name, Result<> outcome) {
    timer.finished(name);
    return outcome;
  };
  umask(0);
  TRY(step("open sources", root.open_sources()));
  TRY(step("switch user", become_workload_user(plan)));
  TRY(step("mount", root.mount_all()));
  TRY(step("enter root", root.enter()));
  TRY(step("host name", name_host()));
  const std::vector<Fd> sockets = TRY(build_sandbox_network(plan.egress_ports, plan.host_ports));
  timer.finished("network");
  TRY(step("drop privileges", drop_privileges(plan)));

  const Fd proc = TRY(open_file("/proc", O_RDONLY | O_DIRECTORY));
  // The file lists the segments of its opener's namespace. Kernels without SysV IPC have none.
  const Fd segments = TRY(
      open_file(access("/proc/sysvipc", F_OK) == 0 ? "/proc/sysvipc/shm" : "/dev/null", O_RDONLY));
  std::vector<int> handles{proc.get(), root.memory_files().get(), segments.get()};
  for (const Fd& overlay : root.kept_overlays()) handles.push_back(overlay.get());
  for (const Fd& socket : sockets) handles.push_back(socket.get());
  TRY(send<InitReply>(
      control, SandboxReady{timer.summary(), static_cast<std::uint32_t>(sockets.size())}, handles));
  return confinement;
}

}  // namespace sandboxd
