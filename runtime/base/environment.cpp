#include "base/environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/path.h"
#include "base/text.h"

namespace sandboxd {

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Environment select_environment(const std::vector<std::string>& patterns) {
  Environment selected;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view name = text.substr(0, equals);
    const auto matches = [&](std::string_view pattern) {
      const std::size_t star = pattern.rfind('*');
      if (star == std::string_view::npos) return name == pattern;
      return name.starts_with(pattern.substr(0, star)) &&
             name.substr(star).ends_with(pattern.substr(star + 1));
    };
    if (std::ranges::any_of(patterns, matches)) selected.emplace(name, text.substr(equals + 1));
  }
  return selected;
}

std::vector<std::string> programs_on_path(std::string_view name) {
  std::vector<std::string> found;
  const std::string folders = environment_value("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = join_path(folder, name);
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0)
      found.push_back(std::move(path));
  }
  return found;
}

Result<> check_variables(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0'))
      return invalid(cat("'", name.substr(0, 64), "' cannot be a variable"),
                     "give it a name with no '=', and use no NUL byte");
  }
  return {};
}

std::vector<std::string> flatten(const Environment& environment) {
  std::vector<std::string> entries;
  entries.reserve(environment.size());
  for (const auto& [name, value] : environment) entries.push_back(cat(name, '=', value));
  return entries;
}

std::vector<char*> exec_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace sandboxd
