#include "daemon/startup.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "ipc/daemon_socket.h"
#include "telemetry/log.h"

namespace sandboxd {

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
  // The daemon that holds the locks may be about to exit.
  for (const auto deadline = Clock::now() + std::chrono::seconds(30);;) {
    // This comes before the locks, since systemd listens while no daemon holds them.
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

}  // namespace sandboxd
