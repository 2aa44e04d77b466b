// Finds the caller's own toolchains by the rules of policies/toolchains.json.
#pragma once

#include "base/environment.h"
#include "host/host_files.h"

namespace sandboxd {

struct ToolchainPart {
  // The path as the toolchain's own scripts spell it, and the same path with symlinks resolved.
  std::string path;
  std::string real_path;
  bool is_cache = false;
};

struct Toolchains {
  std::vector<ToolchainPart> parts;
  std::vector<std::string> credentials;
};

// Skips roots inside `untrusted` folders, where a workload may have planted symlinks.
Result<Toolchains> find_toolchains(HostFiles& files, const std::string& home,
                                   const Environment& environment,
                                   const std::vector<std::string>& untrusted);

// The environment variables that give a toolchain's location.
[[nodiscard]] std::vector<std::string> toolchain_variables();
[[nodiscard]] bool may_hold_credential(std::string_view settings);

}  // namespace sandboxd
