#pragma once

#include <string>
#include <vector>

#include "git/ignore_rules.h"

namespace sandboxd {

// The entries of a policy's `hide` that are patterns. The paths that it is asked about are
// absolute.
class HidePatterns {
 public:
  HidePatterns(const std::vector<std::string>& entries, const std::string& project);

  [[nodiscard]] bool empty() const { return rules_.size() == 0; }
  [[nodiscard]] bool matches(std::string_view path, bool is_folder) const {
    return rules_.matches(path.substr(1), is_folder);
  }
  // Whether it matches the path as a file, or a folder above it.
  [[nodiscard]] bool covers(const std::string& path) const;

 private:
  IgnoreRules rules_;
};

// The real path of the deepest folder that an absolute pattern names in full.
[[nodiscard]] std::string fixed_folder_of(const std::string& pattern);

}  // namespace sandboxd
