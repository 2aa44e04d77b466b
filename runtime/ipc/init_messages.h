// Messages between the daemon and sandbox-init. Everything init sends is untrusted.
#pragma once

#include <map>

#include "base/tree/tree_usage.h"
#include "ipc/channel.h"
#include "ipc/command.h"
#include "ipc/init_config.h"

namespace sandboxd {

// Init's end of the control socket.
inline constexpr int kControlDescriptor = 3;

// The answer to InitConfig. Its descriptors are, in order: the sandbox's /proc, its in-memory file
// system, its list of SysV segments, its project's folder, a handle to refresh each overlay that is
// kept, and the sockets of its network.
struct SandboxReady {
  std::string timings;
  std::uint32_t sockets = 0;
  RECORD(SandboxReady, timings, sockets)
};

// The reply is MakeSocket too. It carries a stream socket in the sandbox's network namespace, if
// one could be created.
struct MakeSocket {
  int family = 0;
  RECORD(MakeSocket, family)
};

// The reply is FetchNameServer too. It carries the DNS socket of a sandbox with no network, which
// init holds until it is needed, since the daemon's descriptors limit how many sandboxes can live.
struct FetchNameServer {
  RECORD(FetchNameServer)
};

// Forks a shepherd (the process that supervises one command) for a future command. The shepherd
// talks on the socket that is sent with this message.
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

// Stops every workload process, or resumes those that were stopped this way. The reply is Pause
// too, sent once no shepherd is working on a workload's files.
struct Pause {
  bool paused = false;
  // The workload is already frozen by its cgroup. Init only waits for the shepherds, which are
  // outside that cgroup.
  bool is_frozen = false;
  RECORD(Pause, paused, is_frozen)
};

// Sent instead of InitConfig. Init measures the attached folder, whatever its permissions, and
// exits.
struct MeasureRequest {
  RECORD(MeasureRequest)
};

// Sent instead of InitConfig. The reply is OverlayProbe too if probe_overlay_events succeeds.
struct OverlayProbe {
  RECORD(OverlayProbe)
};

using InitRequest = std::variant<InitConfig, PrepareCommand, SignalTree, Pause, MakeSocket,
                                 MeasureRequest, OverlayProbe, FetchNameServer>;
using InitReply =
    std::variant<Error, SandboxReady, Pause, MakeSocket, TreeUsage, OverlayProbe, FetchNameServer>;

// Carries the standard streams, then the program to run or the denial log, if there is one.
struct Launch {
  Command command;
  std::vector<std::string> environment;
  bool logs_denials = false;
  // Settings files that a running sandbox lacks, or has with other content, by path.
  std::map<std::string, std::string> files;
  bool has_lasting_home = false;
  RECORD(Launch, command, environment, logs_denials, files, has_lasting_home)
};

// For a long-lived command, the shepherd writes one of these to a pipe before it denies a syscall.
struct LoggedDenial {
  int syscall;
  int answer;
  int foreign_architecture;
  int by_fixed_rule;
  int first_argument;
};

// Carries the terminal's master.
struct TerminalOpened {
  RECORD(TerminalOpened)
};

// Sent only for a command that `announces_pid`.
struct CommandStarted {
  int pid = 0;
  RECORD(CommandStarted, pid)
};

struct Denial {
  int syscall = 0;
  bool foreign_architecture = false;
  // The errno that the caller got, or 0 if it was killed.
  int answer = 0;
  std::uint64_t count = 0;
  bool by_fixed_rule = false;
  // Of the last such call.
  int first_argument = 0;
  RECORD(Denial, syscall, foreign_architecture, answer, count, by_fixed_rule, first_argument)
};

// Sent when the command's first process ends. If other processes remain, it is sent again when they
// have all ended.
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

// A program has looked a name up in a sandbox with no network. See FetchNameServer.
struct LookupWaits {
  RECORD(LookupWaits)
};

using ShepherdRequest = std::variant<Launch, ForwardSignal>;
using ShepherdEvent =
    std::variant<Error, TerminalOpened, Suspended, CommandExited, LookupWaits, CommandStarted>;

}  // namespace sandboxd
