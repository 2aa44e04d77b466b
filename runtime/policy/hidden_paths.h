#pragma once

#include "base/error.h"
#include "base/path.h"

// A policy hides paths, not patterns. One that would silently hide nothing is refused.

namespace sandboxd {

// Brackets and braces are common in the names of folders, so only the last name's count.
[[nodiscard]] inline bool looks_like_pattern(std::string_view path) {
  return path.find_first_of("*?") != std::string_view::npos ||
         name_of(path).find_first_of("[{") != std::string::npos;
}

[[nodiscard]] inline Failure pattern_hides_nothing(std::string_view path) {
  return invalid(cat("--hide ", path, ": a pattern would hide nothing"),
                 "name each path, or the folder");
}

}  // namespace sandboxd
