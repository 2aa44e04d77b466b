#pragma once

#include "base/document.h"
#include "policy/policy_file.h"
#include "seccomp/filter.h"
#include "seccomp/profile.h"

namespace sandboxd {

// A compiled policy, with the source location of each rule. It comes from a built-in policy, a
// policy file or a bare seccomp profile.
struct LoadedPolicy {
  Policy policy;
  // The documents that make up the policy, starting with the base that the others extend.
  std::vector<Node> documents;
  SeccompProfile profile;
  BpfProgram filter;
  BpfProgram without_fixed_rules;

  static Result<LoadedPolicy> load(const std::string& name);

  // Returns sample calls that together cover every path through the rules for a syscall.
  [[nodiscard]] std::vector<seccomp_data> sample_calls(int syscall) const;
  // Returns a line for each syscall where the fixed rules override the policy's result.
  [[nodiscard]] std::vector<std::string> overrides() const;
};

Result<PathContext> paths_here();
// Describes a filter result as a program sees it: "allow", "errno EPERM", "kill", "trap" or "log".
[[nodiscard]] std::string describe_answer(std::uint32_t answer);
// Formats a call like "socket(16, 0, 9)", without trailing zero arguments.
[[nodiscard]] std::string describe_call(const seccomp_data& call);
[[nodiscard]] bool lets_through(std::uint32_t answer);
[[nodiscard]] bool holds_for(const SyscallRule& rule, const seccomp_data& call);
// The entries of SECTION.KEY in one document.
[[nodiscard]] std::span<const Node> entries_of(const Node& document, std::string_view section,
                                               std::string_view key);

}  // namespace sandboxd
