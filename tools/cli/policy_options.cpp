#include "tools/cli/policy_options.h"

#include "policy/config.h"
#include "policy/limit_settings.h"
#include "policy/policy_file.h"

namespace sandboxd {
namespace {

Result<> add_variable(Policy& policy, const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  TRY(check_variable_name(name));
  if (equals == std::string::npos) {
    policy.keep_variables.push_back(name);
    policy.set_variables.erase(name);
  } else {
    policy.set_variables[name] = text.substr(equals + 1);
  }
  return {};
}

}  // namespace

void PolicyOptions::add_to(CommandLine& command_line) {
  command_line.value("--policy", "NAME|FILE", policy_, "A built-in policy, or a policy file");
  command_line.value("--seccomp", "FILE", seccomp_, "A Docker or OCI seccomp profile");
  for (const LimitSetting& limit : limit_settings()) {
    command_line.value(limit.option, limit.value_name, limits_[&limit], limit.description);
  }
  command_line.flag("--require-cgroup", require_cgroup_, "Refuse to run under the supervisor");
  command_line.values("--ro", "PATH[:TARGET]", read_only_, "Show a host path, read-only");
  command_line.values("--rw", "PATH[:TARGET]", read_write_,
                      "Show a host path, and let writes reach it");
  command_line.values("--hide", "PATH", hide_, "Show a path as empty");
  command_line.values("--env", "NAME[=VALUE]", variables_, "Pass a variable in, or set it");
}

Result<Policy> PolicyOptions::resolve(const Locations& locations,
                                      const std::string& current_folder) const {
  const Config config = TRY(load_config(locations.config_file()));
  const PathContext paths{current_folder, locations.home};
  Policy policy = TRY(load_policy(policy_.value_or(config.policy), config.limits, paths));
  if (seccomp_) TRY(use_seccomp_profile(policy, *seccomp_, paths));
  for (const auto& [limit, value] : limits_) {
    if (value) TRY(in_context(set_limit(policy.limits, limit->name, *value), limit->option));
  }
  policy.limits.require_cgroup = require_cgroup_;
  for (const std::string& text : read_only_) {
    policy.grants.push_back(TRY(in_context(parse_grant(text, false, paths), "--ro")));
  }
  for (const std::string& text : read_write_) {
    policy.grants.push_back(TRY(in_context(parse_grant(text, true, paths), "--rw")));
  }
  for (const std::string& path : hide_) policy.hide.push_back(paths.resolve(path));
  for (const std::string& text : variables_) TRY(in_context(add_variable(policy, text), "--env"));
  return policy;
}

}  // namespace sandboxd
