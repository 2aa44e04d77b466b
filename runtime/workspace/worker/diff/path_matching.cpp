#include "workspace/worker/diff/path_matching.h"

#include <fnmatch.h>

namespace sandboxd {

namespace {

bool glob_matches(const std::string& glob, const std::string& path) {
  return fnmatch(glob.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
}

bool has_any_within(const std::vector<std::string_view>& sorted, const std::string& path) {
  const auto beneath = std::ranges::lower_bound(sorted, path + '/');
  return path.empty() || std::ranges::binary_search(sorted, path) ||
         (beneath != sorted.end() && is_within(*beneath, path));
}

}  // namespace

Result<PathMatcher> PathMatcher::of(const PathPatterns& patterns,
                                    const std::vector<std::string_view>& changed) {
  PathMatcher matcher;
  if (std::ranges::all_of(patterns, &PathPattern::excludes)) matcher.included_.paths.emplace();
  for (const PathPattern& pattern : patterns) {
    Set& set = pattern.excludes ? matcher.excluded_ : matcher.included_;
    const auto take = [&](const PathPattern::Reading& reading) {
      // A name with brackets is more often a file than a glob.
      if (has_any_within(changed, reading.path)) {
        set.paths.insert(reading.path);
        return true;
      }
      const auto fits = [&](std::string_view path) {
        return glob_matches(reading.glob, std::string(path));
      };
      if (reading.glob.empty() || std::ranges::none_of(changed, fits)) return false;
      set.globs.push_back(reading.glob);
      return true;
    };
    if (!std::ranges::any_of(pattern.readings, take) && !pattern.excludes) {
      return fail(ErrorKind::not_found,
                  cat("nothing has changed at '", pattern.readings.at(0).path, "'"),
                  "give paths from the project's top folder, or from the current one");
    }
  }
  return matcher;
}

bool PathMatcher::Set::matches(const std::string& path, std::size_t ignored_from) const {
  for (std::string above = path; above.size() >= ignored_from; above = parent_of(above)) {
    if (paths.contains(above)) return true;
    if (above.empty()) break;
  }
  // A glob reaches into an ignored folder only if it spells that folder out.
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob.starts_with(std::string_view(path).substr(0, ignored_from)) &&
           glob_matches(glob, path);
  });
}

bool PathMatcher::selects(const std::string& path, std::size_t ignored_from) const {
  return included_.matches(path, ignored_from) && !excluded_.matches(path, 0);
}

bool is_whole_project(const PathPatterns& patterns) {
  const auto is_top = [](const PathPattern& pattern) {
    return pattern.readings.at(0).path.empty();
  };
  return std::ranges::none_of(patterns, &PathPattern::excludes) &&
         (patterns.empty() || std::ranges::any_of(patterns, is_top));
}

}  // namespace sandboxd
