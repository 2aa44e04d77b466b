#include <unistd.h>

#include "base/files.h"
#include "seccomp/syscall_names.h"
#include "tools/policy/commands.h"
#include "tools/policy/policy_json.h"

namespace sandboxd {

Result<int> show_policy(const LoadedPolicy& loaded) {
  for (const std::string& line : loaded.overrides()) print(cat("// ", line, '\n'));
  OrderedJson json = policy_json(loaded.policy);
  json["seccomp"]["profile"] = profile_json(loaded.profile.default_action, merged_rules(loaded));
  print(readable_text(json));
  return 0;
}

Result<int> export_bpf(const LoadedPolicy& loaded) {
  if (isatty(STDOUT_FILENO) != 0)
    return invalid("BPF is binary, and stdout is a terminal", "redirect it to a file");
  TRY(write_all(STDOUT_FILENO, as_bytes(for_kernel(loaded.filter, false))));
  return 0;
}

Result<int> export_oci(const LoadedPolicy& loaded) {
  std::vector<SyscallRule> rules = merged_rules(loaded);
  // Fixed rules handle these two in sandboxd, so a profile need not list them. An exported profile
  // must: EPERM for clone3 would make all thread creation fail.
  for (const auto& [name, action] :
       {std::pair{"clone3", SECCOMP_RET_ERRNO | ENOSYS}, {"exit_group", SECCOMP_RET_ALLOW}}) {
    const int number = syscall_number(name).value();
    std::erase_if(rules, [&](const SyscallRule& rule) { return rule.syscall == number; });
    if (action != loaded.profile.default_action) rules.push_back({number, action});
  }
  const char* architecture =
      kNativeArchitecture == AUDIT_ARCH_X86_64 ? "SCMP_ARCH_X86_64" : "SCMP_ARCH_AARCH64";
  OrderedJson json{{"architectures", OrderedJson::array({architecture})}};
  json.update(profile_json(loaded.profile.default_action, rules));
  print_note(cat("the profile has only the rules for ", architecture,
                 " with no capabilities; it lacks the fixed rules on arguments, which "
                 "sandbox-policy show lists"));
  TRY(write_all(STDOUT_FILENO, readable_text(json)));
  return 0;
}

}  // namespace sandboxd
