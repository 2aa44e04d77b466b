#pragma once

#include <map>

#include "base/locations.h"
#include "policy/limit_settings.h"
#include "tools/cli/command_line.h"

namespace sandboxd {

// The options that sandbox-run and sandbox-mcp share.
class PolicyOptions {
 public:
  void add_to(CommandLine& command_line);
  // The configuration's defaults, then the policy, then the options: each overrides the last.
  [[nodiscard]] Result<Policy> resolve(const Locations& locations,
                                       const std::string& current_folder) const;

 private:
  std::optional<std::string> policy_;
  std::optional<std::string> seccomp_;
  std::map<const LimitSetting*, std::optional<std::string>> limits_;
  bool require_cgroup_ = false;
  std::vector<std::string> read_only_;
  std::vector<std::string> read_write_;
  std::vector<std::string> hide_;
  std::vector<std::string> variables_;
};

}  // namespace sandboxd
