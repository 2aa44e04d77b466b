#pragma once

#include "base/document.h"
#include "policy/filter.h"
#include "policy/policy_file.h"
#include "policy/seccomp_profile.h"

namespace sandboxd {

// A built-in policy, a policy file or a bare seccomp profile, compiled, with where its rules are.
struct LoadedPolicy {
  Policy policy;
  // Each that it is made of, the one that the others extend first.
  std::vector<Node> documents;
  SeccompProfile profile;
  BpfProgram filter;
  BpfProgram without_fixed_rules;

  static Result<LoadedPolicy> load(const std::string& name);

  // Calls that between them take each way through the rules for a syscall.
  [[nodiscard]] std::vector<seccomp_data> telling_calls(int syscall) const;
  // Where the fixed rules answer otherwise than the policy would, a line for each syscall.
  [[nodiscard]] std::vector<std::string> overrides() const;
};

Result<PathContext> paths_here();
// As a program sees it: "allow", "errno EPERM", "kill", "trap" or "log".
[[nodiscard]] std::string describe_answer(std::uint32_t answer);
// As "socket(16, 0, 9)", with no zeros at the end.
[[nodiscard]] std::string describe_call(const seccomp_data& call);
[[nodiscard]] bool lets_through(std::uint32_t answer);
[[nodiscard]] bool holds_for(const SyscallRule& rule, const seccomp_data& call);
// The entries of SECTION.KEY in one document.
[[nodiscard]] std::span<const Node> entries_of(const Node& document, std::string_view section,
                                               std::string_view key);

}  // namespace sandboxd
