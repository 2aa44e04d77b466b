#pragma once

#include <map>

#include "base/path.h"
#include "cli/command_line.h"
#include "cli/projects.h"
#include "policy/limit_settings.h"
#include "policy/locations.h"
#include "policy/policy_file.h"

namespace sandboxd {

// The options that sandbox-run and sandbox-mcp share.
class PolicyOptions {
 public:
  void add_to(CommandLine& command_line);
  // That agent's profile then comes after the policy, and before all options.
  void use_agent(std::string name) { agent_ = std::move(name); }
  // Applies the configuration's defaults, then the policy, then the options. Each overrides the one
  // before. No setting is read from `projects`, or from the current folder.
  [[nodiscard]] Result<Policy> resolve(const Locations& locations,
                                       const std::string& current_folder,
                                       std::vector<std::string> projects = {}) const;

  // For options that are to be stored for the project at `folder`, whose files then get no say.
  [[nodiscard]] Result<Policy> resolve_for_project(const Locations& locations,
                                                   const std::string& folder) const;
  // As `resolve`, with a project's options between the policy and these.
  [[nodiscard]] Result<Policy> resolve_in(const std::optional<Project>& project,
                                          const Locations& locations,
                                          const std::string& current_folder) const;

 private:
  [[nodiscard]] Result<Policy> load(const Locations& locations, const PathContext& paths) const;
  [[nodiscard]] Result<Policy> add_agent(Policy policy, const PathContext& paths) const;
  Result<> apply_to(Policy& policy, const PathContext& paths) const;
  Result<> apply_network_options(Policy& policy, const PathContext& paths) const;

  std::optional<std::string> agent_;
  std::optional<std::string> policy_;
  std::optional<std::string> seccomp_;
  std::map<const LimitSetting*, std::optional<std::string>> limits_;
  bool require_cgroup_ = false;
  std::vector<std::string> read_only_;
  std::vector<std::string> read_write_;
  std::vector<std::string> hide_;
  std::vector<std::string> variables_;
  std::vector<std::string> allowed_hosts_;
  bool allow_packages_ = false;
  std::vector<std::string> added_hosts_;
  std::vector<std::string> host_ports_;
  std::vector<std::string> published_;
  std::vector<std::string> secrets_;
  std::vector<std::string> request_rules_;
  std::vector<std::string> ca_files_;
  bool allow_internet_ = false;
  bool ask_ = false;
  std::optional<std::string> home_;
  std::optional<std::string> rootfs_;
  bool as_root_ = false;
};

}  // namespace sandboxd
