#include "base/path.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace sandboxd {

std::string join_path(std::string_view folder, std::string_view name) {
  return cat(folder, folder.empty() || name.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return "";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty()) return !path.starts_with('/');
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::string relative_to(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return std::string(path);
}

std::string absolute_path(std::string_view path, std::string_view base) {
  const std::string whole = path.starts_with('/') ? std::string(path) : join_path(base, path);
  std::vector<std::string_view> names;
  for (const std::string_view name : split(whole, '/')) {
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (name != ".") {
      names.push_back(name);
    }
  }
  return "/" + join(names, "/");
}

std::string expand_home(std::string_view path, std::string_view home) {
  if (path == "~" || path.starts_with("~/")) return cat(home, path.substr(1));
  return std::string(path);
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return fail_errno(path);
  return resolved.data();
}

std::string as_literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char letter : path)
    pattern += cat(std::string_view("*?[\\ ").contains(letter) ? "\\" : "", letter);
  return pattern;
}

std::string link_target(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(static_cast<std::size_t>(
      std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0)));
  return target;
}

Result<std::string> current_folder() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr) {
    return fail(fail_errno("find the current folder").error().with_remedy("cd to one that exists"));
  }
  return path.data();
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace sandboxd
