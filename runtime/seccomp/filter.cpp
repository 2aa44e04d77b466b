#include "seccomp/filter.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/files.h"
#include "seccomp/argument_rules.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/profile.h"
#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

constexpr std::uint32_t kDeny = SECCOMP_RET_ERRNO | EPERM;

// Emits rules that are tried in order, which libseccomp cannot express. Between rules the
// accumulator holds the syscall number.
class RuleWriter {
 public:
  static constexpr struct Continuing {
  } kContinuing{};

  // For rules that follow those of another writer.
  explicit RuleWriter(Continuing /*tag*/) {}

  RuleWriter() {
    load(offsetof(seccomp_data, arch));
    program_.push_back({BPF_JMP | BPF_JEQ, 1, 0, kNativeArchitecture});
    answer(SECCOMP_RET_KILL_PROCESS);
    load(offsetof(seccomp_data, nr));
    // A tracer skips a call by setting its number to -1.
    when(BPF_JEQ, ~0U, kAnswerEnosys);
    when(BPF_JGE, kX32Bit, SECCOMP_RET_KILL_PROCESS);
    when(BPF_JGT, kLastKnownSyscall, kAnswerEnosys);
  }

  void always(const std::string& name, std::uint32_t result) {
    if (const auto number = syscall_number(name)) {
      when(BPF_JEQ, static_cast<std::uint32_t>(*number), result);
    }
  }

  void always_between(int first, int last, std::uint32_t result) {
    program_.push_back({BPF_JMP | BPF_JGE, 0, 2, static_cast<std::uint32_t>(first)});
    program_.push_back({BPF_JMP | BPF_JGT, 1, 0, static_cast<std::uint32_t>(last)});
    answer(result);
  }

  // Tests the low 32 bits only: the kernel ignores the rest, so a caller could set them freely.
  void deny_if(const std::string& name, std::size_t argument, std::uint16_t test,
               std::uint32_t value) {
    const auto number = syscall_number(name);
    if (!number) return;
    program_.push_back({BPF_JMP | BPF_JEQ, 0, 4, static_cast<std::uint32_t>(*number)});
    load_argument(argument);
    when(test, value, kAnswerForbidden);
    load(offsetof(seccomp_data, nr));
  }

  // The mode argument follows the flags, and is garbage unless the call creates a file.
  void deny_creating_setuid(const std::string& name, std::size_t flags_argument) {
    const auto number = syscall_number(name);
    if (!number) return;
    program_.push_back({BPF_JMP | BPF_JEQ, 0, 6, static_cast<std::uint32_t>(*number)});
    load_argument(flags_argument);
    program_.push_back({BPF_JMP | BPF_JSET, 0, 3, O_CREAT | (O_TMPFILE & ~O_DIRECTORY)});
    load_argument(flags_argument + 1);
    when(BPF_JSET, S_ISUID | S_ISGID, kAnswerForbidden);
    load(offsetof(seccomp_data, nr));
  }

  // Each argument from `first` on must be its id in `ids`, or -1, which changes nothing.
  void deny_other_ids(const std::string& name, std::size_t first, std::span<const id_t> ids) {
    const auto number = syscall_number(name);
    if (!number) return;
    const auto length = static_cast<std::uint8_t>((4 * ids.size()) + 1);
    program_.push_back({BPF_JMP | BPF_JEQ, 0, length, static_cast<std::uint32_t>(*number)});
    for (const id_t id : ids) {
      load_argument(first++);
      program_.push_back({BPF_JMP | BPF_JEQ, 2, 0, id});
      program_.push_back({BPF_JMP | BPF_JEQ, 1, 0, ~0U});
      answer(kAnswerOtherId);
    }
    load(offsetof(seccomp_data, nr));
  }

  BpfProgram followed_by(const BpfProgram& rest) && {
    program_.insert(program_.end(), rest.begin(), rest.end());
    return std::move(program_);
  }

 private:
  void load(std::size_t offset) {
    program_.push_back({BPF_LD | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)});
  }
  void load_argument(std::size_t index) {
    load(offsetof(seccomp_data, args) + (index * sizeof(std::uint64_t)));
  }
  void answer(std::uint32_t result) { program_.push_back({BPF_RET, 0, 0, result}); }
  void when(std::uint16_t test, std::uint32_t value, std::uint32_t result) {
    program_.push_back({static_cast<std::uint16_t>(BPF_JMP | test), 0, 1, value});
    answer(result);
  }

  BpfProgram program_;
};

void write_fixed_rules(RuleWriter& rules) {
  rules.deny_if("ioctl", 1, BPF_JEQ, TIOCSTI);
  rules.deny_if("ioctl", 1, BPF_JEQ, TIOCLINUX);
  rules.deny_if("clone", 0, BPF_JSET, CLONE_NEWUSER);
  rules.deny_if("unshare", 0, BPF_JSET, CLONE_NEWUSER);
  // The filter cannot read clone3's flags, which are behind a pointer. Libraries fall back to
  // clone.
  rules.always("clone3", kAnswerEnosys);
  rules.deny_if("seccomp", 1, BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  // A process must always be able to exit, if only to report that exec failed.
  rules.always("exit_group", SECCOMP_RET_ALLOW);
}

void forbid_setuid_files(RuleWriter& rules) {
  constexpr std::array<std::pair<const char*, std::size_t>, 7> kModeArguments{{
      {"chmod", 1},
      {"fchmod", 1},
      {"fchmodat", 2},
      {"fchmodat2", 2},
      {"creat", 1},
      {"mknod", 1},
      {"mknodat", 2},
  }};
  for (const auto& [name, argument] : kModeArguments) {
    rules.deny_if(name, argument, BPF_JSET, S_ISUID | S_ISGID);
  }
  rules.deny_creating_setuid("open", 1);
  rules.deny_creating_setuid("openat", 2);
  // The filter cannot see the mode in either of these.
  rules.always("openat2", kAnswerEnosys);
  rules.always("io_uring_setup", kAnswerEnosys);
}

struct CallWithIds {
  const char* name;
  std::size_t first_argument;
  std::vector<id_t> ids;
};

std::vector<CallWithIds> calls_with_ids(uid_t user, gid_t group) {
  return {{"chown", 1, {user, group}},
          {"lchown", 1, {user, group}},
          {"fchown", 1, {user, group}},
          {"fchownat", 2, {user, group}},
          {"setuid", 0, {user}},
          {"setreuid", 0, {user, user}},
          {"setresuid", 0, {user, user, user}},
          {"setgid", 0, {group}},
          {"setregid", 0, {group, group}},
          {"setresgid", 0, {group, group, group}}};
}

Result<BpfProgram> compile_profile(SeccompProfile profile) {
  BpfProgram program = take_argument_rules(profile);
  const std::unique_ptr<void, decltype(&seccomp_release)> context(
      seccomp_init(profile.default_action), seccomp_release);
  if (!context) return invalid("libseccomp refuses the default action");
  constexpr std::uint32_t kBinaryTree = 2;
  seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, kBinaryTree);
  for (const SyscallRule& rule : profile.rules) {
    if (const int status =
            seccomp_rule_add_array(context.get(), rule.action, rule.syscall, 0, nullptr);
        status < 0)
      return fail_with_errno(-status, "add the rule for " + syscall_name(rule.syscall));
  }
  const Fd output = TRY(own(memfd_create("filter", MFD_CLOEXEC), "create a memory file"));
  if (const int status = seccomp_export_bpf(context.get(), output.get()); status < 0) {
    return fail_with_errno(-status, "compile the profile");
  }
  std::ranges::copy(program_from_bytes(TRY(read_from_start(output.get()))),
                    std::back_inserter(program));
  return program;
}

// The kernel compiles the filter for each sandbox, and a longer filter takes longer. Most of a
// profile is ranges of allowed syscall numbers, and a range needs only three instructions.
// libseccomp compiles the remaining rules.
Result<BpfProgram> compile_compactly(SeccompProfile profile) {
  constexpr int kShortestRun = 4;
  const BpfProgram whole = TRY(compile_profile(profile));
  const auto allowed = [&](int number) {
    return evaluate_without_arguments(whole, {.nr = number, .arch = kNativeArchitecture}) ==
           SECCOMP_RET_ALLOW;
  };
  RuleWriter runs(RuleWriter::kContinuing);
  for (int first = 0, end = 0; first <= kLastKnownSyscall; first = end + 1) {
    for (end = first; end <= kLastKnownSyscall && allowed(end);) ++end;
    if (end - first < kShortestRun) continue;
    runs.always_between(first, end - 1, SECCOMP_RET_ALLOW);
    std::erase_if(profile.rules, [&](const SyscallRule& rule) {
      return rule.syscall >= first && rule.syscall < end;
    });
  }
  return std::move(runs).followed_by(TRY(compile_profile(std::move(profile))));
}

BpfProgram with_lists(const SeccompPolicy& policy, const BpfProgram& profile, RuleWriter rules) {
  for (const std::string& denied : policy.deny) rules.always(denied, kDeny);
  for (const std::string& allowed : policy.allow) rules.always(allowed, SECCOMP_RET_ALLOW);
  return std::move(rules).followed_by(profile);
}

BpfProgram recording(BpfProgram program) {
  RuleWriter unrecorded;
  for (const char* call : kUnrecordedCalls) {
    if (always_allows(program, syscall_number(call).value()))
      unrecorded.always(call, SECCOMP_RET_ALLOW);
  }
  for (sock_filter& step : program) {
    if (step.code == BPF_RET && (step.k == SECCOMP_RET_ALLOW || step.k == SECCOMP_RET_LOG))
      step.k = kAnswerRecord;
    if (step.code == BPF_RET && step.k == kAnswerOtherId) step.k = kAnswerRecordOtherId;
  }
  return std::move(unrecorded).followed_by(program);
}

Result<> verify(const BpfProgram& program) {
  if (program.size() > BPF_MAXINSNS) {
    return invalid(cat("the filter has ", program.size(), " instructions, and the kernel takes ",
                       BPF_MAXINSNS),
                   "use fewer rules with arguments");
  }
  if (evaluate_call(program, SYS_unshare, CLONE_NEWUSER) != kAnswerForbidden ||
      evaluate_call(program, SYS_clone, CLONE_NEWUSER) != kAnswerForbidden ||
      evaluate_call(program, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER) !=
          kAnswerForbidden) {
    return fail(ErrorKind::security, "the compiled filter lacks the fixed rules");
  }
  if (!always_allows(program, SYS_execve)) {
    return invalid("execve is denied, so no command could start", "allow execve");
  }
  return {};
}

}  // namespace

Result<BpfProgram> compile_own_filter(const std::string& name, std::string_view profile_text) {
  RuleWriter rules;
  write_fixed_rules(rules);
  const BpfProgram profile = TRY(compile_profile(TRY(parse_seccomp_profile(name, profile_text))));
  return for_kernel(std::move(rules).followed_by(profile), false);
}

Result<> confine_with_profile(const std::string& name, std::string_view profile_text) {
  return confine_with_filter(TRY(compile_own_filter(name, profile_text)));
}

Result<> confine_with_filter(BpfProgram program) {
  const sock_fprog description{static_cast<unsigned short>(program.size()), program.data()};
  return check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &description),
               "install the seccomp filter");
}

Result<BpfProgram> compile_filter(const SeccompPolicy& policy, const FilterOptions& options) {
  const std::string context =
      "seccomp profile " + (policy.profile_text.empty() ? "default" : policy.profile_name);
  const SeccompProfile parsed = TRY(profile_of(policy));
  const BpfProgram profile = TRY(in_context(compile_compactly(parsed), context));

  // Calls that init emulates or assists must still be denied if the policy denies them.
  const BpfProgram policy_alone = with_lists(policy, profile, RuleWriter());
  const auto permitted = [&](const char* call) {
    return always_allows(policy_alone, syscall_number(call).value_or(-1));
  };
  RuleWriter rules;
  write_fixed_rules(rules);
  if (options.forbid_setuid_files) forbid_setuid_files(rules);
  if (options.clamp_affinity) {
    rules.always("sched_setaffinity",
                 permitted("sched_setaffinity") ? kAnswerClampAffinity : kDeny);
  }
  for (const char* call : {"chown", "lchown", "fchown", "fchownat", "setgroups"}) {
    if (options.fake_ownership && permitted(call)) rules.always(call, SECCOMP_RET_ERRNO);
  }
  if (options.only_ids) {
    for (const auto& [call, first, ids] : std::apply(calls_with_ids, *options.only_ids)) {
      if (permitted(call)) rules.deny_other_ids(call, first, ids);
    }
  }
  for (const char* rename : {"rename", "renameat", "renameat2"}) {
    if (options.lift_renames && permitted(rename)) rules.always(rename, kAnswerCopyUpRename);
  }
  if (options.limit_system_info && permitted("sysinfo")) rules.always("sysinfo", kAnswerSystemInfo);
  if (permitted("fallocate")) rules.always("fallocate", kAnswerPaceAllocation);
  BpfProgram program = with_lists(policy, profile, std::move(rules));
  TRY(in_context(verify(program), context));
  return policy.records_calls ? recording(std::move(program)) : std::move(program);
}

Result<BpfProgram> compile_without_fixed_rules(const SeccompPolicy& policy) {
  return with_lists(policy, TRY(compile_compactly(TRY(profile_of(policy)))), RuleWriter());
}

}  // namespace sandboxd
