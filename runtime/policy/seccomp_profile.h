// A seccomp profile in the format of Docker, Podman and OCI, reduced to the rules that apply here:
// this architecture, this kernel, and a process with no capabilities.
#pragma once

#include "base/error.h"

namespace sandboxd {

struct ArgumentCondition {
  unsigned index = 0;
  // One of libseccomp's SCMP_CMP_ values.
  int comparison = 0;
  std::uint64_t value = 0;
  std::uint64_t second_value = 0;
};

struct SyscallRule {
  int syscall = 0;
  // A SECCOMP_RET_ value with its data.
  std::uint32_t action = 0;
  // All must hold.
  std::vector<ArgumentCondition> conditions;
};

struct SeccompProfile {
  std::uint32_t default_action = 0;
  std::vector<SyscallRule> rules;
};

Result<SeccompProfile> parse_seccomp_profile(const std::string& name, std::string_view text);

}  // namespace sandboxd
