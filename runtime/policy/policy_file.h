#pragma once

#include "base/document.h"
#include "policy/locations.h"
#include "policy/policy.h"

namespace sandboxd {

// The base folders for resolving relative paths and `~`.
struct PathContext {
  std::string folder;
  std::string home;
  // Holds the user's own policies, which are found by name. It may be empty.
  std::string policies;
  // A project whose files must have no say, since these options are stored and outlast a review of
  // them. It may be empty.
  std::string distrusted;

  [[nodiscard]] static PathContext in(std::string folder, const Locations& locations) {
    return {std::move(folder), locations.home, locations.policies_folder()};
  }
  // The file of a policy that is not built in. The user's own come first, so that a project cannot
  // shadow one.
  [[nodiscard]] std::string policy_file(const std::string& name) const;

  [[nodiscard]] bool has_own(const std::string& name) const;
  [[nodiscard]] std::string resolve(std::string_view path) const;
  // These two fail if the distrusted project could change what the file says, or where the path
  // leads.
  [[nodiscard]] Result<> check_settings_file(const std::string& path) const;
  [[nodiscard]] Result<> check_no_project_link(const std::string& path) const;
};

// Loads a built-in policy by name, or a file with all that it extends. Built-in names are tried
// first, so a project cannot shadow a built-in policy. `documents` receives each document that was
// read, parents first.
Result<Policy> load_policy(const std::string& name_or_path, const Limits& default_limits,
                           const PathContext& context, std::vector<Node>* documents = nullptr);
// Adds an agent's profile, and all that it extends, to a policy.
Result<Policy> add_agent_profile(Policy base, const std::string& name, const PathContext& context);

// Replaces the policy's profile with "default" or a file in Docker's format.
Result<> use_seccomp_profile(Policy& policy, const std::string& name_or_path,
                             const PathContext& context);
// PATH[:TARGET]
Result<Grant> parse_grant(std::string_view text, bool writable, const PathContext& context);
// A bare name always means an image, never a folder, so a project cannot shadow an image.
Result<std::string> parse_rootfs(std::string_view text, const PathContext& context);
Result<> check_variable_name(std::string_view name);
Result<> check_home_name(std::string_view name);

}  // namespace sandboxd
