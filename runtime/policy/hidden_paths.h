#pragma once

#include "base/error.h"
#include "base/path.h"

// A policy hides paths, not patterns. One that would silently hide nothing is refused.

namespace sandboxd {

// `path` is absolute and does not exist. Brackets are common in folder names, so they count as a
// pattern only in the first missing component and in the last component.
[[nodiscard]] inline bool looks_like_pattern(const std::string& path) {
  std::string missing = path;
  while (!path_exists(parent_of(missing))) missing = parent_of(missing);
  return relative_to(path, parent_of(missing)).find_first_of("*?{") != std::string::npos ||
         name_of(missing).contains('[') || name_of(path).contains('[');
}

[[nodiscard]] inline Failure pattern_hides_nothing(std::string_view path) {
  return invalid(cat("--hide ", path, ": a pattern would hide nothing"),
                 "name each path, or the folder");
}

}  // namespace sandboxd
