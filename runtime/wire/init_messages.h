// What the daemon and sandbox-init say to each other. All that comes back is untrusted.
#pragma once

#include "base/tree_usage.h"
#include "wire/channel.h"
#include "wire/command.h"
#include "wire/launch_plan.h"

namespace sandboxd {

// Init's end of the control socket.
inline constexpr int kControlDescriptor = 3;

// The answer to LaunchPlan. Its descriptors are, in order: the sandbox's /proc, its in-memory file
// system, its list of SysV segments, a handle to refresh each overlay that is kept, and the sockets
// of its network.
struct SandboxReady {
  std::string timings;
  std::uint32_t sockets = 0;
  RECORD(SandboxReady, timings, sockets)
};

// It is answered with itself, and a stream socket of the sandbox's network namespace if one can be
// had.
struct MakeSocket {
  int family = 0;
  RECORD(MakeSocket, family)
};

// Forks a shepherd for one future command, which talks on the socket sent with this.
struct PrepareCommand {
  std::uint64_t id = 0;
  std::optional<Terminal> terminal;
  RECORD(PrepareCommand, id, terminal)
};

// Signals every descendant of one command's shepherd, or of all.
struct SignalTree {
  std::optional<std::uint64_t> id;
  int number = 0;
  RECORD(SignalTree, id, number)
};

// Stops every workload process, or continues those that it stopped. It is answered with itself,
// once no shepherd is at work on a workload's files.
struct Pause {
  bool paused = false;
  // By its cgroup, so that only the shepherds, who are outside it, remain to be waited for.
  bool is_frozen = false;
  RECORD(Pause, paused, is_frozen)
};

// In place of a LaunchPlan: measure the folder sent with this, whatever its modes, and exit.
struct MeasureRequest {
  RECORD(MeasureRequest)
};

using InitRequest =
    std::variant<LaunchPlan, PrepareCommand, SignalTree, Pause, MakeSocket, MeasureRequest>;
using InitReply = std::variant<Error, SandboxReady, Pause, MakeSocket, TreeUsage>;

// Its descriptors are the streams, and then the file helper's image or the log of denials.
struct Launch {
  Command command;
  std::vector<std::string> environment;
  bool logs_denials = false;
  RECORD(Launch, command, environment, logs_denials)
};

// For a command that lasts, the shepherd writes one of these to a pipe before it refuses a call.
struct LoggedDenial {
  int syscall;
  int answer;
  int foreign_architecture;
  int by_fixed_rule;
};

// Carries the terminal's master.
struct TerminalOpened {
  RECORD(TerminalOpened)
};

struct Denial {
  int syscall = 0;
  bool foreign_architecture = false;
  // The errno that the caller got, or 0 if it was killed.
  int answer = 0;
  std::uint64_t count = 0;
  bool by_fixed_rule = false;
  RECORD(Denial, syscall, foreign_architecture, answer, count, by_fixed_rule)
};

// Sent when the command's first process ends. If others remain, it is sent again when they have.
struct CommandExited {
  int wait_status = 0;
  // Why exec failed, if it did.
  int exec_errno = 0;
  std::uint64_t cpu_microseconds = 0;
  std::uint64_t peak_resident_bytes = 0;
  std::vector<Denial> denials;
  std::vector<int> used_syscalls;
  bool had_listener = true;
  bool descendants_remain = false;
  RECORD(CommandExited, wait_status, exec_errno, cpu_microseconds, peak_resident_bytes, denials,
         used_syscalls, had_listener, descendants_remain)
};

using ShepherdRequest = std::variant<Launch, ForwardSignal>;
using ShepherdEvent = std::variant<Error, TerminalOpened, Suspended, CommandExited>;

}  // namespace sandboxd
