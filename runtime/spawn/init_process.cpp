#include "spawn/init_process.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/embed.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process/bundled_libraries.h"
#include "base/programs.h"
#include "host/host_remedies.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

// Init uses these inside its own user namespace, and drops them before any workload starts. It is
// not uid 0 there, so only the ambient set carries them through exec.
constexpr std::array kSetupCapabilities{
    CAP_SYS_ADMIN,    CAP_NET_ADMIN,       CAP_SETPCAP,         CAP_SETUID, CAP_SETGID,
    CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER,          CAP_CHOWN,  CAP_FSETID,
    CAP_MKNOD,        CAP_NET_RAW,         CAP_NET_BIND_SERVICE};

// Shared with the child, which runs in our memory until it calls exec and so must not allocate.
struct ChildState {
  int program = -1;
  int control = -1;
  int libraries = -1;
  char* const* environment = nullptr;
  bool own_users = false;
  const char* failed_step = nullptr;
  int error_number = 0;
};

bool keep_capabilities_through_exec() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) < 0) return false;
  sets[0].inheritable = sets[0].permitted;
  if (syscall(SYS_capset, &header, sets.data()) < 0) return false;
  return std::ranges::all_of(kSetupCapabilities, [](int capability) {
    return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0;
  });
}

// Returns only on failure, with the name of the step that failed. The child shares our memory but
// not our descriptors, so it bypasses the C library's dup, whose results a sanitizer records.
const char* exec_init(const ChildState& state) {
  if (state.own_users && !keep_capabilities_through_exec()) return "pass capabilities to init";
  const long program = syscall(SYS_fcntl, state.program, F_DUPFD_CLOEXEC, kControlDescriptor + 1);
  const long control = syscall(SYS_fcntl, state.control, F_DUPFD_CLOEXEC, kControlDescriptor + 1);
  if (program < 0 || control < 0) return "pass descriptors to init";
  for (int descriptor = 0; descriptor <= kControlDescriptor; ++descriptor) {
    if (syscall(SYS_dup3, control, descriptor, 0) < 0) return "pass descriptors to init";
  }
  if (close_range(kControlDescriptor + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0) return "close descriptors";
  if (state.libraries >= 0 && syscall(SYS_fcntl, state.libraries, F_SETFD, 0) < 0)
    return "pass the libraries to a worker";
  const std::array<const char*, 2> arguments{"sandbox-init", nullptr};
  syscall(SYS_execveat, program, "", arguments.data(), state.environment, AT_EMPTY_PATH);
  return "execute init";
}

int child_main(void* argument) {
  auto& state = *static_cast<ChildState*>(argument);
  state.failed_step = exec_init(state);
  state.error_number = errno;
  _exit(1);
}

Result<> write_id_maps(pid_t process, const IdMap& ids) {
  const std::string folder = cat("/proc/", process, '/');
  // Only a root daemon may leave setgroups allowed. Its init needs that to drop root's groups.
  if (ids.on_host.uid == geteuid()) TRY(write_control_file(folder + "setgroups", "deny"));
  TRY(write_control_file(folder + "uid_map", cat(ids.inside.uid, ' ', ids.on_host.uid, " 1")));
  return write_control_file(folder + "gid_map", cat(ids.inside.gid, ' ', ids.on_host.gid, " 1"));
}

const Result<Fd>& sealed_init() {
  static const Result<Fd> program = seal_program("sandbox-init", init_program());
  return program;
}

// Init gets none. It is static, and must hold nothing that could reach a workload.
const Result<BundledLibraries>& libraries_for(const Fd& program) {
  static const Result<BundledLibraries> none;
  return sealed_init() && &program == &*sealed_init() ? none : bundled_libraries();
}

}  // namespace

Result<Fd> seal_program(const char* name, std::string_view image) {
  auto program = make_sealed_file(name, image, true);
  if (program) return program;
  return fail(
      program.error().with_remedy(program.error().error_number == EFBIG
                                      ? "run sandbox-ctl stop, and start again without ulimit -f"
                                      : "the sysctl vm.memfd_noexec must be 0 or 1"));
}

Result<InitProcess> InitProcess::start(int namespaces, const IdMap& ids) {
  const Result<Fd>& program = sealed_init();
  if (!program) return fail(program.error());
  return start_program(*program, CLONE_NEWUSER | namespaces, ids);
}

Result<InitProcess> InitProcess::start_worker(const Fd& program, const Identity& identity) {
  return start_program(program, identity.uses_other_host_id ? 0 : CLONE_NEWUSER,
                       {identity.on_host, identity.on_host});
}

Result<InitProcess> InitProcess::start_program(const Fd& program, int namespaces,
                                               const IdMap& ids) {
  const bool own_users = (namespaces & CLONE_NEWUSER) != 0;
  auto [ours, theirs] = TRY(make_socket_pair());

  const Result<BundledLibraries>& libraries = libraries_for(program);
  if (!libraries) return fail(libraries.error());
  std::vector<std::string> variables = libraries->variables;
  const std::vector<char*> environment = exec_array(variables);
  ChildState state{.program = program.get(),
                   .control = theirs.get(),
                   .libraries = libraries->folder.get(),
                   .environment = environment.data(),
                   .own_users = own_users};
  alignas(16) std::array<char, 32 * kKiB> stack;  // NOLINT(*-member-init): scratch for the child
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int handle = -1;
  const pid_t pid =
      clone(child_main, stack.data() + stack.size(),
            CLONE_VM | CLONE_VFORK | CLONE_PIDFD | namespaces | SIGCHLD, &state, &handle);
  const int clone_errno = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0)
    return namespace_failure(fail_with_errno(clone_errno, "create the namespaces").error());

  InitProcess init(pid, Fd(handle), std::move(ours));
  if (state.failed_step != nullptr) {
    return namespace_failure(fail_with_errno(state.error_number, state.failed_step).error());
  }
  if (const auto mapped = own_users ? write_id_maps(pid, ids) : Result<>(); !mapped)
    return namespace_failure(mapped.error());
  return init;
}

void InitProcess::kill() const {
  syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
}

void InitProcess::kill_and_wait() const {
  if (!handle_) return;
  kill();
  siginfo_t ended{};
  while (waitid(P_PIDFD, static_cast<id_t>(handle_.get()), &ended, WEXITED) < 0 && errno == EINTR) {
  }
}

bool upper_layers_report_writes() {
  static const Result<OverlayProbe> probed = []() -> Result<OverlayProbe> {
    const UserIds self{geteuid(), getegid()};
    const InitProcess helper = TRY(InitProcess::start(CLONE_NEWNS, {self, self}));
    TRY(send<InitRequest>(helper.control(), OverlayProbe{}));
    return expect<OverlayProbe>(TRY(receive<InitReply>(helper.control())).message);
  }();
  return probed.has_value();
}

TreeUsage measure_whole_tree(const Folder& folder) {
  const TreeUsage visible = measure_tree(folder);
  if (!visible.incomplete) return visible;
  // In a new user namespace we have the capabilities to read our own files, whatever their modes.
  const auto in_namespace = [&]() -> Result<TreeUsage> {
    const UserIds self{geteuid(), getegid()};
    const InitProcess helper = TRY(InitProcess::start(0, {self, self}));
    TRY(send<InitRequest>(helper.control(), MeasureRequest{}, std::array{folder.get()}));
    return expect<TreeUsage>(TRY(receive<InitReply>(helper.control())).message);
  };
  return in_namespace().value_or(visible);
}

}  // namespace sandboxd
