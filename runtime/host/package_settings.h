#pragma once

#include <vector>

#include "base/environment.h"
#include "base/error.h"

namespace sandboxd {

// Reads package managers' settings and built-in defaults from their files, without running them.
// Nothing inside a project is read, because the project could then widen its own sandbox.
class PackageSettings {
 public:
  PackageSettings(Environment environment, std::string home, std::vector<std::string> projects)
      : environment_(std::move(environment)),
        home_(std::move(home)),
        projects_(std::move(projects)) {}

  // The first of these variables that is set, or "".
  [[nodiscard]] std::string variable(std::initializer_list<const char*> names) const;
  // The paths that fit a shell pattern, which may start with "~" or "$VARIABLE".
  [[nodiscard]] std::vector<std::string> paths(std::string_view pattern) const;
  // The same, with symlinks resolved.
  [[nodiscard]] std::vector<std::string> files(std::string_view pattern) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view pattern) const;
  // Parses NAME=VALUE lines. Under a [SECTION], the key is "SECTION.NAME". Later files win.
  [[nodiscard]] Environment values(std::initializer_list<std::string_view> patterns) const;
  // The real path of each program of this name on the PATH.
  [[nodiscard]] std::vector<std::string> programs(std::string_view name) const;
  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const std::string& home() const { return home_; }

 private:
  Environment environment_;
  std::string home_;
  std::vector<std::string> projects_;
};

}  // namespace sandboxd
