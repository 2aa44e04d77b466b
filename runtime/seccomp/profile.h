// A seccomp profile in the format of Docker, Podman and OCI, reduced to the rules that apply here:
// this architecture, this kernel, and a process with no capabilities.
#pragma once

#include "base/document.h"
#include "base/error.h"
#include "seccomp/seccomp_policy.h"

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
  // The offset of the syscall's name in the profile's text.
  std::size_t offset = 0;
};

struct SeccompProfile {
  std::uint32_t default_action = 0;
  std::vector<SyscallRule> rules;
  // Syscall names that are misspelt, or belong to other architectures or newer kernels.
  std::vector<Node> unknown_names;
  std::shared_ptr<const DocumentText> document;
  std::size_t default_offset = 0;

  [[nodiscard]] std::string place_of(std::size_t offset) const {
    return Node{.begin = offset, .document = document}.place();
  }
};

Result<SeccompProfile> parse_seccomp_profile(const std::string& name, std::string_view text);
Result<SeccompProfile> profile_of(const SeccompPolicy& policy);
// True for a seccomp profile, or the config.json of an OCI bundle.
[[nodiscard]] bool is_seccomp_profile(const Node& root);
[[nodiscard]] std::string_view name_of_comparison(int comparison);

}  // namespace sandboxd
