#include <unistd.h>

#include "base/files.h"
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
  if (!loaded.overrides().empty())
    print_note("the profile lacks sandboxd's fixed rules; show lists where they matter");
  TRY(write_all(STDOUT_FILENO,
                readable_text(profile_json(loaded.profile.default_action, merged_rules(loaded)))));
  return 0;
}

}  // namespace sandboxd
