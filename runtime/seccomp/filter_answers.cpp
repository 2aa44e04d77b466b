// The part of filter.h that init needs, kept apart so that it does not link libseccomp's compiler.
#include "seccomp/filter.h"

namespace sandboxd {
namespace {

std::uint32_t kernel_answer(std::uint32_t answer, bool with_listener) {
  if (answer == kAnswerEnosys) return SECCOMP_RET_ERRNO | ENOSYS;
  if (answer == kAnswerOtherId) return SECCOMP_RET_ERRNO | EPERM;
  if (with_listener) {
    const bool denies = action_of(answer) == SECCOMP_RET_ERRNO ||
                        action_of(answer) == SECCOMP_RET_KILL_PROCESS ||
                        action_of(answer) == SECCOMP_RET_KILL_THREAD;
    return denies ? SECCOMP_RET_USER_NOTIF : answer;
  }
  if (answer == kAnswerClampAffinity || answer == kAnswerForbidden ||
      answer == kAnswerRecordOtherId)
    return SECCOMP_RET_ERRNO | EPERM;
  return answer == kAnswerCopyUpRename || answer == kAnswerPaceAllocation ||
                 answer == kAnswerRecord || answer == kAnswerSystemInfo
             ? SECCOMP_RET_ALLOW
             : answer;
}

}  // namespace

std::uint32_t evaluate_call(const BpfProgram& program, long number, std::uint64_t first,
                            std::uint64_t second) {
  return evaluate(
      program,
      {.nr = static_cast<int>(number), .arch = kNativeArchitecture, .args = {first, second}});
}

bool always_allows(const BpfProgram& program, int number) {
  const std::uint32_t answer =
      evaluate_without_arguments(program, {.nr = number, .arch = kNativeArchitecture}).value_or(0);
  return answer == SECCOMP_RET_ALLOW || answer == SECCOMP_RET_LOG;
}

BpfProgram for_kernel(BpfProgram program, bool with_listener) {
  for (sock_filter& step : program) {
    if (step.code == BPF_RET) step.k = kernel_answer(step.k, with_listener);
  }
  return program;
}

}  // namespace sandboxd
