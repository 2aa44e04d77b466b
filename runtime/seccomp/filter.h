// One BPF program decides every syscall of a workload: first the fixed rules that protect the
// sandbox itself, then the policy's `deny` and `allow` lists, then its profile.
#pragma once

#include <linux/audit.h>

#include "base/error.h"
#include "seccomp/bpf.h"
#include "seccomp/seccomp_policy.h"

namespace sandboxd {

#if defined(__x86_64__)
inline constexpr std::uint32_t kNativeArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
inline constexpr std::uint32_t kNativeArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "sandboxd supports x86-64 and AArch64"
#endif

inline constexpr std::uint32_t kX32Bit = 0x4000'0000;

// Our own filter results, in addition to the kernel's. The first two ask init to help with a call.
inline constexpr std::uint32_t kAnswerClampAffinity = SECCOMP_RET_USER_NOTIF | 1U;
inline constexpr std::uint32_t kAnswerCopyUpRename = SECCOMP_RET_USER_NOTIF | 2U;
// ENOSYS for a call that libraries only probe for, which is not worth a report.
inline constexpr std::uint32_t kAnswerEnosys = SECCOMP_RET_USER_NOTIF | 3U;

// EPERM from a fixed rule, which no policy can lift.
inline constexpr std::uint32_t kAnswerForbidden = SECCOMP_RET_USER_NOTIF | 4U;

// The call is allowed, and init records that it was made.
inline constexpr std::uint32_t kAnswerRecord = SECCOMP_RET_USER_NOTIF | 5U;
// fallocate takes space far faster than writing does, and would outrun the watchdog. The listener
// allows it after a wait.
inline constexpr std::uint32_t kAnswerPaceAllocation = SECCOMP_RET_USER_NOTIF | 6U;
// The listener answers sysinfo, with the memory limit in the place of the host's memory.
inline constexpr std::uint32_t kAnswerSystemInfo = SECCOMP_RET_USER_NOTIF | 7U;
// The EPERM that the kernel would give outside a user namespace, which is not worth a report.
inline constexpr std::uint32_t kAnswerOtherId = SECCOMP_RET_USER_NOTIF | 8U;
// The same, and init records that the call was made.
inline constexpr std::uint32_t kAnswerRecordOtherId = SECCOMP_RET_USER_NOTIF | 9U;
// These calls cannot wait for a listener, or occur depending on a run's timing. They are never
// recorded, and a learned policy always allows them.
inline constexpr std::array kUnrecordedCalls{
    "execve", "exit", "exit_group", "futex", "restart_syscall", "rt_sigreturn"};

struct FilterOptions {
  // The CPU limit is enforced through affinity, so the workload must not widen its mask.
  bool clamp_affinity = false;
  // There is a lower layer, whose directories overlayfs cannot rename.
  bool lift_renames = false;
  // The workload can write files that belong to root on the host.
  bool forbid_setuid_files = false;
  // The workload is uid 0, the only mapped id, but package managers expect chown to other ids to
  // work.
  bool fake_ownership = false;
  // The only ids that are mapped. The kernel answers EINVAL for any other, where programs that run
  // as an ordinary user expect EPERM.
  std::optional<std::pair<uid_t, gid_t>> only_ids;
  bool limit_system_info = false;
  bool operator==(const FilterOptions&) const = default;
};

Result<BpfProgram> compile_filter(const SeccompPolicy& policy, const FilterOptions& options);

// Used only to find the calls whose result the fixed rules change.
Result<BpfProgram> compile_without_fixed_rules(const SeccompPolicy& policy);

// Puts the calling thread, and those that it starts later, under a profile. For our own programs.
Result<> confine_with_profile(const std::string& name, std::string_view profile_text);
// The same in two steps, since compiling takes a millisecond.
Result<BpfProgram> compile_own_filter(const std::string& name, std::string_view profile_text);
Result<> confine_with_filter(BpfProgram program);

[[nodiscard]] std::uint32_t evaluate_call(const BpfProgram& program, long number,
                                          std::uint64_t first = 0, std::uint64_t second = 0);

// True if the syscall is allowed for all arguments.
[[nodiscard]] bool always_allows(const BpfProgram& program, int number);

// Converts a program to the form that the kernel loads. With a listener, denials are sent to the
// listener so that they can be reported. It evaluates the original program to find each answer.
[[nodiscard]] BpfProgram for_kernel(BpfProgram program, bool with_listener);

}  // namespace sandboxd
