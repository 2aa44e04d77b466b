// The hosts that package managers use when no setting names one. Each is read from the installed
// tool, so that a distribution's or a company's build of it gets its own.
#pragma once

#include <string>
#include <vector>

#include "host/package_settings.h"

namespace sandboxd {

enum class Ecosystem : std::uint8_t { python, npm, yarn, cargo, go, go_sums, maven, gradle, conda };

struct DefaultIndex {
  // Each may start with "*.".
  std::vector<std::string> hosts;
  // What could not be found out of a tool that is installed, and the remedy.
  std::string problem;
  // See PolicyNote::program.
  std::string program;
};

[[nodiscard]] DefaultIndex find_default_index(Ecosystem ecosystem, const PackageSettings& settings);

}  // namespace sandboxd
