#pragma once

#include <vector>

#include "base/environment.h"
#include "base/error.h"

namespace sandboxd {

// Reads what package managers are set to, and what they have built in, from files alone: none of
// them is run. Nothing within a project is read, since it could then widen its own sandbox.
class PackageSettings {
 public:
  PackageSettings(Environment environment, std::string home, std::vector<std::string> projects)
      : environment_(std::move(environment)),
        home_(std::move(home)),
        projects_(std::move(projects)) {}

  // The first of these variables that is set, or "".
  [[nodiscard]] std::string variable(std::initializer_list<const char*> names) const;
  // Real paths, for a shell pattern that may start with "~" or "$VARIABLE".
  [[nodiscard]] std::vector<std::string> files(std::string_view pattern) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view pattern) const;
  // NAME=VALUE lines, as "SECTION.NAME" beneath a [SECTION]. Later files win.
  [[nodiscard]] Environment values(std::initializer_list<std::string_view> patterns) const;
  // The host that follows `marker` in a file of an installed program. A pattern that starts with
  // "." is from the folder that the program really is in. Empty if there is none.
  [[nodiscard]] std::string built_in(std::string_view program,
                                     std::initializer_list<std::string_view> patterns,
                                     std::string_view marker) const;
  [[nodiscard]] const std::string& home() const { return home_; }

 private:
  Environment environment_;
  std::string home_;
  std::vector<std::string> projects_;
};

}  // namespace sandboxd
