#include "workspace/operations/path_patterns.h"

namespace sandboxd {

namespace {

constexpr std::string_view kGlobLetters = "*?[";

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

// The current folder's own name is never a glob.
std::string glob_for(const std::string& path, const std::string& start) {
  std::string glob;
  const std::size_t literal = is_within(path, start) ? start.size() : 0;
  for (std::size_t index = 0; index < path.size(); ++index) {
    if (index < literal && (kGlobLetters.contains(path[index]) || path[index] == '\\'))
      glob += '\\';
    glob += path[index];
  }
  return glob;
}

void add_readings(PathPattern& pattern, std::string_view text, const std::string& project,
                  const std::string& folder, bool is_for_good) {
  const bool may_be_glob = text.find_first_of(kGlobLetters) != std::string_view::npos;
  std::vector starts{project};
  const std::string_view first = text.substr(0, text.find('/'));
  if (folder != project && is_within(folder, project))
    starts.insert(first == "." || first == ".." ? starts.begin() : starts.end(), folder);
  // Where nothing has changed, "." must not come to mean the whole project.
  if (absolute_path(text, project) == project ||
      (starts.front() == folder && (may_be_glob || is_for_good)))
    starts.resize(1);
  for (const std::string& start : starts) {
    const std::string absolute = absolute_path(text, start);
    if (!is_within(absolute, project)) continue;
    const std::string path = relative_to(absolute, project);
    pattern.readings.push_back(
        {path, may_be_glob ? glob_for(path, relative_to(start, project)) : ""});
  }
}

}  // namespace

Result<PathPatterns> parse_path_patterns(const std::vector<std::string>& paths,
                                         const std::string& project, const std::string& folder,
                                         bool is_for_good) {
  PathPatterns patterns;
  for (const std::string& path : paths) {
    if (path.empty() && is_for_good)
      return invalid("a path is empty", "name one, or give . for all");
    std::string_view text = path;
    PathPattern& pattern = patterns.emplace_back();
    pattern.excludes =
        take_prefix(text, ":!") || take_prefix(text, ":^") || take_prefix(text, ":(exclude)");
    if (pattern.excludes && text.empty())
      return invalid(cat("'", path, "' excludes no path"),
                     "write one right after it, as in ':!docs'");
    const bool is_from_top = take_prefix(text, ":/");
    add_readings(pattern, text, project, is_from_top ? project : folder, is_for_good);
    if (pattern.readings.empty())
      return invalid(cat("'", path, "' is outside the project, ", project));
  }
  return patterns;
}

}  // namespace sandboxd
