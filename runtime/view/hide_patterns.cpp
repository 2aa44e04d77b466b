#include "view/hide_patterns.h"

#include "base/path.h"
#include "policy/hide_entry.h"

namespace sandboxd {

namespace {

std::size_t end_of_fixed_part(const std::string& pattern) {
  return pattern.rfind('/', pattern.find_first_of("*?[\\"));
}

}  // namespace

HidePatterns::HidePatterns(const std::vector<std::string>& entries, const std::string& project) {
  for (const std::string& entry : entries) {
    if (!is_hide_pattern(entry)) continue;
    // A leading slash may stand for the project's top, as in .gitignore, or for the root.
    rules_.add(project.substr(1), entry);
    if (entry.starts_with("!/")) rules_.add("", entry);
    if (!entry.starts_with('/')) continue;
    rules_.add("", entry);
    rules_.add("",
               as_literal_pattern(fixed_folder_of(entry)) + entry.substr(end_of_fixed_part(entry)));
  }
}

bool HidePatterns::covers(const std::string& path) const {
  for (std::string above = path; above.size() > 1; above = parent_of(above)) {
    if (matches(above, above != path)) return true;
  }
  return false;
}

std::string fixed_folder_of(const std::string& pattern) {
  const std::string folder = absolute_path(pattern.substr(0, end_of_fixed_part(pattern)), "/");
  return real_path(folder).value_or(folder);
}

}  // namespace sandboxd
