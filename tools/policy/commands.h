// The subcommands of sandbox-policy. Each gives the exit status.
#pragma once

#include "cli/policy_options.h"
#include "cli/program.h"
#include "tools/policy/loaded_policy.h"

namespace sandboxd {

Result<int> check_policies(const Arguments& names);
Result<int> explain_call(const LoadedPolicy& loaded, std::span<const std::string> call);
Result<int> explain_host(const LoadedPolicy& loaded, const std::string& text);
Result<int> explain_path(const LoadedPolicy& loaded, const std::string& text);
Result<int> diff_policies(const LoadedPolicy& before, const LoadedPolicy& after);
Result<int> show_policy(const LoadedPolicy& loaded);
Result<int> export_bpf(const LoadedPolicy& loaded);
Result<int> export_oci(const LoadedPolicy& loaded);
Result<int> learn_policy(const PolicyOptions& options, const std::optional<std::string>& file,
                         const Arguments& command);

}  // namespace sandboxd
