#include "init/shepherd.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>

#include <algorithm>

#include "base/files.h"
#include "base/process/capabilities.h"
#include "init/child_signals.h"
#include "init/launch.h"
#include "init/syscall_listener.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

void close_all_but(std::array<int, 3> kept) {
  std::ranges::sort(kept);
  unsigned next = kStandardStreams;
  for (const int descriptor : kept) {
    if (descriptor < 0) continue;
    close_range(next, static_cast<unsigned>(descriptor) - 1, 0);
    next = static_cast<unsigned>(descriptor) + 1;
  }
  close_range(next, ~0U, 0);
}

// Sends the master to the daemon, and gives the slave, which becomes this session's terminal.
Result<Fd> open_terminal(const Terminal& terminal, const Fd& channel) {
  const Fd master = TRY(open_file("/dev/pts/ptmx", O_RDWR));
  TRY(check(unlockpt(master.get()), "unlock the terminal"));
  Fd slave = TRY(
      own(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open the terminal"));
  const winsize size{.ws_row = terminal.rows, .ws_col = terminal.columns};
  TRY(check(ioctl(slave.get(), TIOCSWINSZ, &size), "size the terminal"));
  if (termios attributes{}; terminal.attributes.size() == sizeof attributes) {
    terminal.attributes.copy(reinterpret_cast<char*>(&attributes), sizeof attributes);
    tcsetattr(slave.get(), TCSANOW, &attributes);
  }
  TRY(check(ioctl(slave.get(), TIOCSCTTY, 0), "take the terminal"));
  TRY(send<ShepherdEvent>(channel, TerminalOpened{}, std::array{master.get()}));
  return slave;
}

class Shepherd {
 public:
  Shepherd(const Fd& channel, Launched launched, const Confinement& confinement)
      : channel_(channel),
        name_server_(confinement.name_server.get()),
        command_(launched.pid),
        exit_{.exec_errno = launched.exec_errno,
              .had_listener = static_cast<bool>(launched.listener)},
        listener_(std::move(launched.listener), std::move(launched.denial_log), confinement) {}

  Result<> run() {
    const Fd children = TRY(watch_children());
    // Fault in the reporting code now, while the command is starting.
    best_effort(encode<ShepherdEvent>(CommandExited{.cpu_microseconds = 1}));
    int daemon = channel_.get();
    while (reap()) {
      std::array events{readable(children.get()), readable(daemon),
                        readable(listener_.descriptor()), readable(name_server_)};
      wait_for_any(events);
      if (events[0].revents != 0) acknowledge_children(children);
      if (events[1].revents != 0 && !forward_signal()) daemon = -1;
      if (events[2].revents != 0) listener_.handle(events[2].revents);
      if (events[3].revents != 0) {
        name_server_ = -1;
        best_effort(send<ShepherdEvent>(channel_, LookupWaits{}));
      }
    }
    return {};
  }

 private:
  // False when no descendant is left.
  bool reap() {
    bool just_ended = false;
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (child != command_) continue;
      if (WIFSTOPPED(status)) {
        best_effort(send<ShepherdEvent>(channel_, Suspended{}));
      } else {
        exit_.wait_status = listener_.killed(child) ? SIGSYS : status;
        command_ = 0;
        just_ended = true;
      }
    }
    exit_.descendants_remain = child == 0;
    if (just_ended || !exit_.descendants_remain) report();
    return exit_.descendants_remain;
  }

  void report() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    exit_.cpu_microseconds =
        static_cast<std::uint64_t>(((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000) +
                                   usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
    exit_.peak_resident_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * kKiB;
    exit_.denials = listener_.denials();
    exit_.used_syscalls = listener_.used_calls();
    best_effort(send<ShepherdEvent>(channel_, exit_));
  }

  bool forward_signal() {
    auto request = receive<ShepherdRequest>(channel_);
    if (!request) return false;
    const auto* signal = request->as<ForwardSignal>();
    if (signal != nullptr && command_ > 0) {
      if (!signal->to_group || kill(-command_, signal->number) < 0) kill(command_, signal->number);
    }
    return true;
  }

  const Fd& channel_;
  int name_server_;
  pid_t command_;
  CommandExited exit_;
  SyscallListener listener_;
};

Result<> shepherd_one_command(const Fd& channel, const std::optional<Terminal>& terminal,
                              Confinement& confinement) {
  close_all_but({channel.get(), confinement.cgroup.get(), confinement.name_server.get()});
  TRY(check(setsid(), "start a session"));
  TRY(check(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper"));
  const Fd slave = terminal ? TRY(open_terminal(*terminal, channel)) : Fd();
  std::optional<Launched> launched = TRY(launch_when_asked(channel, slave, confinement));
  if (!launched) return {};
  TRY(keep_only_capabilities({}));
  if (launched->announces_pid)
    best_effort(send<ShepherdEvent>(channel, CommandStarted{launched->pid}));
  return Shepherd(channel, std::move(*launched), confinement).run();
}

}  // namespace

void run_shepherd(Fd channel, const std::optional<Terminal>& terminal, Confinement& confinement) {
  const auto outcome = shepherd_one_command(channel, terminal, confinement);
  if (!outcome) best_effort(send<ShepherdEvent>(channel, outcome.error()));
  _exit(outcome ? 0 : 1);
}

}  // namespace sandboxd
