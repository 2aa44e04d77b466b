// One BPF program decides every syscall of a workload: first the fixed rules that protect the
// sandbox itself, then the policy's `deny` and `allow` lists, then its profile.
#pragma once

#include <linux/audit.h>

#include "policy/bpf.h"
#include "policy/policy.h"

namespace sandboxd {

#if defined(__x86_64__)
inline constexpr std::uint32_t kNativeArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
inline constexpr std::uint32_t kNativeArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "sandboxd supports x86-64 and AArch64"
#endif

inline constexpr std::uint32_t kX32Bit = 0x4000'0000;

// Answers of our own, beside the kernel's. The first two ask init to help with a call.
inline constexpr std::uint32_t kAnswerClampAffinity = SECCOMP_RET_USER_NOTIF | 1U;
inline constexpr std::uint32_t kAnswerLiftRename = SECCOMP_RET_USER_NOTIF | 2U;
// ENOSYS for a call that libraries only probe for, which is not worth a report.
inline constexpr std::uint32_t kAnswerAbsent = SECCOMP_RET_USER_NOTIF | 3U;

// EPERM from a fixed rule, which no policy can lift.
inline constexpr std::uint32_t kAnswerForbidden = SECCOMP_RET_USER_NOTIF | 4U;

// It is allowed, and init notes that it was made.
inline constexpr std::uint32_t kAnswerRecord = SECCOMP_RET_USER_NOTIF | 5U;
// These cannot wait for a listener, or come and go with a run's timing. So none is recorded, and a
// learned policy has them all.
inline constexpr std::array kUnrecordedCalls{
    "execve", "exit", "exit_group", "futex", "restart_syscall", "rt_sigreturn"};

struct FilterOptions {
  // The CPU limit rests on affinity, so the workload must not widen it.
  bool clamp_affinity = false;
  // There is a lower layer, whose directories overlayfs cannot rename.
  bool lift_renames = false;
  // The workload can write files that belong to root on the host.
  bool forbid_setuid_files = false;
  // The workload is uid 0, the only id that exists, and package managers expect others.
  bool fake_ownership = false;
  bool operator==(const FilterOptions&) const = default;
};

Result<BpfProgram> compile_filter(const SeccompPolicy& policy, const FilterOptions& options);

// Only to tell where the fixed rules matter.
Result<BpfProgram> compile_without_fixed_rules(const SeccompPolicy& policy);

// Puts the calling thread, and those that it starts later, under a profile. For our own programs.
Result<> confine_with_profile(const std::string& name, std::string_view profile_text);

[[nodiscard]] std::uint32_t evaluate_call(const BpfProgram& program, long number,
                                          std::uint64_t first = 0, std::uint64_t second = 0);

// Whatever the arguments.
[[nodiscard]] bool always_allows(const BpfProgram& program, int number);

// The program for the kernel. With a listener, denials go to it, so that they can be named; it
// evaluates the original to find each one's answer.
[[nodiscard]] BpfProgram for_kernel(BpfProgram program, bool with_listener);

}  // namespace sandboxd
