#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/toolchains.h"

namespace sandboxd {

struct ProgramSearch {
  HostFiles& files;
  ToolchainFinder& finder;
  // Whether the sandbox has this host path without any toolchain.
  std::function<bool(const std::string& path)> is_shown;
  // Whether showing this folder would cover something else of the sandbox's, such as /tmp.
  std::function<bool(const std::string& folder)> is_in_the_way;
};

// Adds the programs in `folders` to what the finder has found, with what they need: the targets of
// their links, their interpreters, and the libraries of their installations. Other files in those
// folders count as credentials.
void add_path_programs(const ProgramSearch& search, const std::vector<std::string>& folders);

// The path after "#!" in an executable file, "" for an ELF file, and nothing for any other file.
[[nodiscard]] std::optional<std::string> interpreter_of(const std::string& path);

}  // namespace sandboxd
