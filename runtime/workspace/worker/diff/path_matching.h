#pragma once

#include <set>

#include "workspace/protocol/messages.h"

namespace sandboxd {

// Matches the paths that a user has given, as git matches pathspecs: a path stands for all beneath
// it, and a glob's `*` matches slashes too.
class PathMatcher {
 public:
  // Takes the first reading of each pattern that matches one of `changed`, which is sorted. It
  // fails if one that includes has none.
  static Result<PathMatcher> of(const PathPatterns& patterns,
                                const std::vector<std::string_view>& changed);

  // `ignored_from` is as in Difference.
  [[nodiscard]] bool selects(const std::string& path, std::size_t ignored_from) const;

 private:
  struct Set {
    std::set<std::string> paths;
    std::vector<std::string> globs;
    [[nodiscard]] bool matches(const std::string& path, std::size_t ignored_from) const;
  };

  Set included_;
  Set excluded_;
};

// No path is named or left out, so commits are part of the review.
[[nodiscard]] bool is_whole_project(const PathPatterns& patterns);

}  // namespace sandboxd
