// Finds the caller's own toolchains by the rules of policies/toolchains.json.
#pragma once

#include "base/environment.h"
#include "spawn/host_files.h"

namespace sandboxd {

struct ToolchainPart {
  // As the toolchain's own scripts name it, and with links resolved.
  std::string path;
  std::string real_path;
  bool is_cache = false;
};

struct Toolchains {
  std::vector<ToolchainPart> parts;
  std::vector<std::string> credentials;
};

// Passes over roots within `untrusted` folders, whose links a workload may have planted.
Result<Toolchains> find_toolchains(HostFiles& files, const std::string& home,
                                   const Environment& environment,
                                   const std::vector<std::string>& untrusted);

// Those that say where a toolchain is.
[[nodiscard]] std::vector<std::string> toolchain_variables();
[[nodiscard]] bool may_hold_credential(std::string_view settings);

}  // namespace sandboxd
