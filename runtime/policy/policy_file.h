#pragma once

#include "base/document.h"
#include "policy/policy.h"

namespace sandboxd {

// The base folders for resolving relative paths and `~`.
struct PathContext {
  std::string folder;
  std::string home;

  [[nodiscard]] std::string resolve(std::string_view path) const;
};

// Loads a built-in policy by name, or a file with all that it extends. Built-in names are tried
// first, so a project cannot shadow a built-in policy. `documents` receives each document that was
// read, parents first.
Result<Policy> load_policy(const std::string& name_or_path, const Limits& default_limits,
                           const PathContext& context, std::vector<Node>* documents = nullptr);
// Replaces the policy's profile with "default" or a file in Docker's format.
Result<> use_seccomp_profile(Policy& policy, const std::string& name_or_path,
                             const PathContext& context);
// PATH[:TARGET]
Result<Grant> parse_grant(std::string_view text, bool writable, const PathContext& context);
// A bare name always means an image, never a folder, so a project cannot shadow an image.
Result<std::string> parse_rootfs(std::string_view text, const PathContext& context);
Result<> check_variable_name(std::string_view name);

}  // namespace sandboxd
