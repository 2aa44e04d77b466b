#include "daemon/startup.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "daemon/log.h"
#include "wire/daemon_socket.h"

namespace sandboxd {
namespace {

// An ordinary user cannot raise these again, so each workload inherits them.
std::string inherited_limits() {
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

// A worker of a daemon that was killed may still be restoring or applying.
Result<Fd> outlast_old_workers(const std::string& state_folder) {
  Fd lock = TRY(open_file(state_folder + "/workers.lock", O_RDONLY | O_CREAT));
  for (const auto deadline = Clock::now() + std::chrono::seconds(30);
       flock(lock.get(), LOCK_EX | LOCK_NB) < 0;) {
    if (errno != EWOULDBLOCK) return fail_errno("lock ", state_folder);
    if (Clock::now() > deadline) {
      return fail(ErrorKind::conflict, "a sandbox-worker of the last daemon is still at work",
                  "try again when it has ended, or kill it: its work is then finished or undone");
    }
    std::this_thread::sleep_for(Millis(5));
  }
  return lock;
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

Result<> reset_process_state() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  for (int number = 1; number < NSIG; ++number) best_effort(std::signal(number, SIG_DFL));
  for (const auto resource :
       {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  setpriority(PRIO_PROCESS, 0, 0);
  cpu_set_t all{};
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);
  // Modes are always given in full, and the state folder is private.
  umask(0);
  return check(chdir("/"), "leave the current folder");
}

Result<Fd> take_activated_socket(const Locations& locations) {
  const int count = sd_listen_fds(1);
  if (count == 0) return Fd();
  // Only that place is hidden from sandboxes.
  const std::string path = join_path(locations.socket_folders.front(), kSocketName);
  if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, path.c_str(), 0) != 1)
    return invalid("systemd must pass one socket, which listens at " + path,
                   "use the sandboxd.socket that is shipped, with no SANDBOX_HOME");
  TRY(set_nonblocking(SD_LISTEN_FDS_START));
  return Fd(SD_LISTEN_FDS_START);
}

Result<std::optional<DaemonLocks>> become_the_daemon(const Locations& locations, bool activated) {
  // The holder may be on its way out.
  for (const auto deadline = Clock::now() + std::chrono::seconds(30);;) {
    // First, since systemd listens while no daemon has the locks.
    if (!activated && connect_to_running_daemon(locations)) return std::nullopt;
    if (auto locks = TRY(try_daemon_locks(locations))) return locks;
    if (Clock::now() > deadline) {
      return fail(ErrorKind::conflict,
                  "another daemon holds " + locations.state_folder + " and does not answer",
                  "end it, or set SANDBOX_HOME to another folder");
    }
    std::this_thread::sleep_for(Millis(5));
  }
}

Result<std::unique_ptr<Host>> make_host(Config config, Locations locations) {
  for (std::string* folder :
       {&locations.config_folder, &locations.state_folder, locations.socket_folders.data()}) {
    TRY(Folder::create(*folder));
    *folder = TRY(real_path(*folder));
  }
  Identity identity =
      TRY(Identity::of_this_daemon(static_cast<std::uint32_t>(config.root_workload_id)));
  Result<CgroupTree> cgroups = claim_cgroup_tree(config.cgroup);
  if (!cgroups && config.cgroup.starts_with('/')) {
    return fail(cgroups.error().while_doing("the configured cgroup"));
  }
  // Init moves each command between two children of this cgroup, with the workload's uid.
  if (cgroups) TRY(identity.give(AT_FDCWD, cgroups->path + "/cgroup.procs"));
  log_info(cgroups ? "limits are enforced in " + cgroups->path
                   : "limits are enforced by the supervisor: " + cgroups.error().message);
  Fd stopping = TRY(make_event());
  Fd worker_lock = TRY(outlast_old_workers(locations.state_folder));
  return std::make_unique<Host>(std::move(config), std::move(locations), std::move(identity),
                                std::move(cgroups), usable_cpus(), inherited_limits(),
                                std::move(stopping), std::move(worker_lock));
}

}  // namespace sandboxd
