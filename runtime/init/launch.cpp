#include "init/launch.h"

#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstddef>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process/capabilities.h"
#include "init/lasting_home.h"
#include "ipc/init_messages.h"
#include "seccomp/filter.h"

namespace sandboxd {
namespace {

// What the child reports to the shepherd. It is in shared memory because the seccomp filter may
// forbid every other channel.
struct LaunchStatus {
  // A robust futex, which the kernel releases when its holder calls exec or dies.
  robust_list_head held{};
  robust_list entry{};
  std::uint32_t holder = 0;
  std::atomic<bool> is_held = false;

  bool got_command = false;
  bool announces_pid = false;
  int listener = -1;
  int denial_log = -1;
  int exec_errno = 0;
  ErrorKind failure_kind = ErrorKind::sandbox_setup;
  std::array<char, 1024> failure{};
};

// Every syscall that the child makes between the Launch message and exec.
constexpr std::array kLaunchCalls{
    SYS_recvmsg,         SYS_brk,        SYS_mmap,      SYS_munmap,
    SYS_mremap,          SYS_close,      SYS_dup3,      SYS_chdir,
    SYS_getcwd,          SYS_umask,      SYS_prlimit64, SYS_rt_sigprocmask,
    SYS_rt_sigtimedwait, SYS_setpriority};

bool can_launch_under(const BpfProgram& filter) {
  return std::ranges::all_of(kLaunchCalls,
                             [&](int number) { return always_allows(filter, number); });
}

Result<> set_limit(__rlimit_resource resource, std::uint64_t most, std::string_view name) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(most, limit.rlim_max);
  return check(setrlimit(resource, &limit), "limit ", name);
}

void set_soft_limit(__rlimit_resource resource, std::uint64_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min<rlim_t>(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

Result<> confine(Confinement& confinement, const Fd& terminal) {
  // Close the cgroup descriptor, so that a path like /proc/self/fd/N/.. cannot escape through it.
  confinement.cgroup.reset();
  TRY(check(setpgid(0, 0), "start a process group"));
  if (terminal) TRY(check(tcsetpgrp(terminal.get(), getpid()), "take the foreground"));
  TRY(check(sched_setaffinity(0, sizeof confinement.cpus, &confinement.cpus), "set the CPUs"));
  TRY(set_limit(RLIMIT_FSIZE, confinement.largest_file, "the file size"));
  // A limit of 1, unlike 0, also stops the kernel from running the host's core dump helper.
  TRY(set_limit(RLIMIT_CORE, 1, "core dumps"));
  TRY(set_limit(RLIMIT_RTPRIO, 0, "real-time priority"));
  if (confinement.most_tasks) TRY(set_limit(RLIMIT_NPROC, *confinement.most_tasks, "processes"));
  return keep_only_capabilities({});
}

long load_filter(const BpfProgram& filter, bool with_listener) {
  BpfProgram program = for_kernel(filter, with_listener);
  const sock_fprog description{static_cast<unsigned short>(program.size()), program.data()};
  // With WAIT_KILLABLE_RECV, a non-fatal signal cannot interrupt a call that the listener has
  // received.
  constexpr unsigned kListen =
      SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, with_listener ? kListen : 0, &description);
}

Result<> install_filter(const BpfProgram& filter, LaunchStatus& status) {
  status.listener = static_cast<int>(load_filter(filter, true));
  if (status.listener < 0) {
    // EBUSY: a process tree can have only one listener, and WSL2 already installs one.
    if (errno != EBUSY) return fail_errno("install the seccomp filter");
    TRY(check(load_filter(filter, false), "install the seccomp filter"));
  }
  // Self-test: the filter answers clone3 with ENOSYS, where the kernel would answer EINVAL.
  if (syscall(SYS_clone3, nullptr, 0) >= 0 || errno != ENOSYS) {
    return fail(ErrorKind::security, "the seccomp filter is not in force");
  }
  return {};
}

Result<> connect_streams(const Command& command, const std::vector<Fd>& pipes, const Fd& terminal) {
  std::size_t next_pipe = 0;
  for (int stream = 0; stream < kStandardStreams; ++stream) {
    const Fd& source = command.uses_terminal_for(stream) ? terminal : pipes.at(next_pipe++);
    TRY(check(dup3(source.get(), stream, 0), "connect descriptor ", stream));
  }
  return {};
}

// This runs as the workload, so a link in its home leads nowhere that it could not write itself.
Result<> add_settings_files(const Launch& launch) {
  for (const auto& [path, text] : launch.files) {
    const Folder folder = TRY(Folder::create(parent_of(path)));
    if (launch.has_lasting_home) {
      TRY(refresh_file(folder, name_of(path), text, 0644));
      continue;
    }
    TRY(write_all(
        TRY(folder.open_file(name_of(path), O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0644)).get(),
        text));
  }
  return {};
}

Result<> apply_process_settings(const Command& command) {
  if (chdir(command.folder.c_str()) < 0) {
    return fail(fail_errno("cannot start in ", command.folder).error().as(ErrorKind::file_system));
  }
  // This fails for a folder that is outside the root.
  TRY(current_folder());
  umask(command.umask);
  set_soft_limit(RLIMIT_NOFILE, command.open_files);
  set_soft_limit(RLIMIT_STACK, command.stack_bytes);
  if (command.niceness > 0) setpriority(PRIO_PROCESS, 0, command.niceness);

  // Signals that reached this process while it waited were not meant for the command.
  sigset_t signals;
  sigfillset(&signals);
  for (const timespec now{}; sigtimedwait(&signals, nullptr, &now) > 0;) {
  }
  sigemptyset(&signals);
  return check(sigprocmask(SIG_SETMASK, &signals, nullptr), "unblock signals");
}

// A freshly forked process faults in each page of code that it runs. Run the launch code once now,
// before a command is waiting for it.
void prefault_launch_code() {
  const Launch sample{.command = {.arguments = {"x"}, .folder = "/", .umask = 0},
                      .environment = {"x"}};
  best_effort(decode<ShepherdRequest>(encode<ShepherdRequest>(sample)));
  best_effort(current_folder());
}

Result<> become_command(const Fd& channel, const Fd& terminal, Confinement& confinement,
                        LaunchStatus& status) {
  TRY(confine(confinement, terminal));
  prefault_launch_code();
  // The shepherd cannot answer notifications before exec, so a filter that may deny a launch
  // syscall must be installed last.
  const bool filter_first = can_launch_under(confinement.filter);
  if (filter_first) TRY(install_filter(confinement.filter, status));

  auto request = receive<ShepherdRequest>(channel);
  Launch* launch = request ? request->as<Launch>() : nullptr;
  if (launch == nullptr) return {};
  status.got_command = true;
  status.announces_pid = launch->command.announces_pid;
  TRY(connect_streams(launch->command, request->descriptors, terminal));
  if (launch->logs_denials) status.denial_log = request->descriptors.back().release();
  // The program's descriptor closes at exec, which is harmless for a static executable.
  const bool is_sent = launch->command.is_file_helper || launch->command.sends_program;
  const int helper = is_sent ? request->descriptors.back().release() : -1;
  const std::string program =
      helper >= 0 ? cat("/proc/self/fd/", helper) : launch->command.arguments.at(0);
  request->descriptors.clear();
  TRY(add_settings_files(*launch));
  TRY(apply_process_settings(launch->command));
  std::vector<char*> arguments = exec_array(launch->command.arguments);
  std::vector<char*> environment = exec_array(launch->environment);
  // execvp searches the PATH of this process.
  environ = environment.data();
  if (!filter_first) TRY(install_filter(confinement.filter, status));
  execvp(program.c_str(), arguments.data());
  status.exec_errno = errno;
  _exit(errno == ENOENT || errno == ENOTDIR ? 127 : 126);
}

// Parent and child share a descriptor table until the child's exec, which is how the parent gets
// the seccomp listener. `body` must not return. The child's pid is stored in `id` before it runs.
template <class Body>
pid_t fork_sharing_descriptors(const Fd& cgroup, std::uint32_t& id, Body& body) {
  constexpr int kFlags = CLONE_FILES | CLONE_PARENT_SETTID;
  if (!cgroup) {
    // CLONE_VM avoids copying the address space, and freeing the copy at exec. It is not used with
    // a cgroup, which needs clone3, because the C library has no such wrapper for clone3.
    alignas(16) static std::array<char, 256 * kKiB> stack;
    const auto enter = [](void* call) { return (*static_cast<Body*>(call))(); };
    return clone(enter, stack.end(), kFlags | CLONE_VM | SIGCHLD, &body, &id);
  }
  clone_args arguments{.flags = kFlags | CLONE_INTO_CGROUP | CLONE_NEWCGROUP,
                       .parent_tid = reinterpret_cast<std::uintptr_t>(&id),
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<std::uint64_t>(cgroup.get())};
  const auto child = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  return child == 0 ? body() : child;
}

void hold_until_exec(LaunchStatus& status) {
  status.entry.next = &status.held.list;
  status.held = {.list = {&status.entry},
                 .futex_offset = offsetof(LaunchStatus, holder) - offsetof(LaunchStatus, entry)};
  status.is_held = syscall(SYS_set_robust_list, &status.held, sizeof status.held) == 0;
}

// Waits on a futex instead of using vfork. vfork waits in state D, so each idle sandbox would add 1
// to the host's load average.
void wait_for_exec(pid_t child, LaunchStatus& status) {
  const std::atomic_ref holder(status.holder);
  const std::uint32_t held = holder |= FUTEX_WAITERS;
  // The timeout is for a child that was killed before it held the futex.
  const timespec timeout{.tv_sec = 10};
  for (siginfo_t ended{}; (holder & FUTEX_OWNER_DIED) == 0 && ended.si_pid == 0;) {
    if (syscall(SYS_futex, &status.holder, FUTEX_WAIT, held, status.is_held ? nullptr : &timeout) ==
        0)
      continue;
    waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOHANG | WNOWAIT);
  }
}

}  // namespace

Result<std::optional<Launched>> launch_when_asked(const Fd& channel, const Fd& terminal,
                                                  Confinement& confinement) {
  void* shared = mmap(nullptr, sizeof(LaunchStatus), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("map memory");
  LaunchStatus& status = *new (shared) LaunchStatus;

  auto in_child = [&]() -> int {
    hold_until_exec(status);
    if (const auto outcome = become_command(channel, terminal, confinement, status); !outcome) {
      status.failure_kind = outcome.error().kind;
      outcome.error().message.copy(status.failure.data(), status.failure.size() - 1);
    }
    _exit(125);
  };
  const pid_t child = fork_sharing_descriptors(confinement.cgroup, status.holder, in_child);
  if (child < 0) return fail_errno("start a process");
  wait_for_exec(child, status);
  best_effort(confinement.cgroup.release());
  // Close our copies of the command's streams, so that readers see EOF when the command closes
  // them.
  for (int stream = 0; stream < kStandardStreams; ++stream) close(stream);

  if (status.failure[0] != '\0') return fail(status.failure_kind, status.failure.data());
  if (!status.got_command) return std::nullopt;
  return Launched{child, Fd(status.listener), status.exec_errno, Fd(status.denial_log),
                  status.announces_pid};
}

}  // namespace sandboxd
