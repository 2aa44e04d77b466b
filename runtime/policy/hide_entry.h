// An entry of a policy's `hide` is a path, a .gitignore pattern, or both.
#pragma once

#include <string_view>

namespace sandboxd {

[[nodiscard]] inline bool is_hide_pattern(std::string_view entry) {
  return entry.starts_with('!') || entry.find_first_of("*?[") != std::string_view::npos;
}

// Brackets are common in folder names, so an entry with no other wildcard is a path too.
[[nodiscard]] inline bool is_only_a_pattern(std::string_view entry) {
  return entry.starts_with('!') || entry.find_first_of("*?") != std::string_view::npos;
}

// Such a pattern means the same from any folder.
[[nodiscard]] inline bool matches_at_any_depth(std::string_view pattern) {
  if (pattern.starts_with('!')) pattern.remove_prefix(1);
  return pattern.starts_with("**/") || !pattern.substr(0, pattern.size() - 1).contains('/');
}

}  // namespace sandboxd
