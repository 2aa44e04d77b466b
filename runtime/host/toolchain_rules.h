// The rules of policies/toolchains.json, which explains their members.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/error.h"

namespace sandboxd {

struct ToolchainRule {
  std::vector<std::string> roots;
  std::string marker;
  bool is_own = false;
  std::vector<std::string> read_only;
  std::vector<std::string> programs;
  std::vector<std::string> caches;
  std::vector<std::string> settings;
  std::map<std::string, std::vector<std::string>> copied;
  std::vector<std::string> commands;
  std::string defines;
  std::map<std::string, std::string> adds;
  std::vector<std::string> hide;
  std::vector<std::string> check;
};

inline constexpr std::string_view kRootsAboveProject = "..";
inline constexpr std::string_view kRootsAboveBin = "bin/..";

[[nodiscard]] const std::vector<ToolchainRule>& toolchain_rules();

// Expands a leading "~" or "$VARIABLE". The XDG variables have their usual defaults. It gives ""
// unless the result is an absolute path.
[[nodiscard]] std::string expand_root(std::string_view pattern, const Environment& environment,
                                      const std::string& home);

// The folders that the XDG variables name, of those that are set.
[[nodiscard]] std::vector<std::string> xdg_folders(const Environment& environment);

// The other environment variables that give a toolchain's location.
[[nodiscard]] std::vector<std::string> toolchain_variables();

}  // namespace sandboxd
