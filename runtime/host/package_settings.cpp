#include "host/package_settings.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "host/toolchain_rules.h"

namespace sandboxd {
namespace {

// Not glob(3), which would bring NSS into a static program.
std::vector<std::string> expand(std::string_view pattern) {
  std::vector<std::string> paths{"/"};
  for (const std::string_view name : split(pattern, '/')) {
    std::vector<std::string> deeper;
    for (const std::string& path : paths) {
      if (name.find_first_of("*?") == std::string_view::npos) {
        deeper.push_back(join_path(path, name));
        continue;
      }
      const auto folder = Folder::open(path);
      if (!folder) continue;
      for (const std::string& entry : folder->sorted_names().value_or(std::vector<std::string>{})) {
        if (fnmatch(std::string(name).c_str(), entry.c_str(), 0) == 0)
          deeper.push_back(join_path(path, entry));
      }
    }
    paths = std::move(deeper);
  }
  return paths;
}

std::string_view unquoted(std::string_view value) {
  if (!value.starts_with('"') && !value.starts_with('\'')) return value;
  return value.substr(1, value.find(value[0], 1) - 1);
}

void read_values(std::string_view text, Environment& values) {
  std::string section;
  std::string* last = nullptr;
  for (const std::string_view raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    const std::size_t equals = line.find('=');
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      section = cat(trim(line.substr(1, line.find(']') - 1)), '.');
      last = nullptr;
    } else if (last != nullptr && raw.find_first_of(" \t") == 0 && line.find("://") < equals) {
      // pip takes a list as indented lines.
      *last += cat(' ', line);
    } else if (equals != std::string_view::npos) {
      last = &(values[cat(section, trim(line.substr(0, equals)))] =
                   unquoted(trim(line.substr(equals + 1))));
    } else if (const std::size_t colon = line.find(": "); colon != std::string_view::npos) {
      last = &(values[cat(section, trim(line.substr(0, colon)))] = trim(line.substr(colon + 1)));
    }
  }
}

}  // namespace

std::string PackageSettings::variable(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const auto found = environment_.find(name);
        found != environment_.end() && !found->second.empty())
      return found->second;
  }
  return "";
}

std::vector<std::string> PackageSettings::paths(std::string_view pattern) const {
  // What follows a symlink's ".." is for the kernel to resolve.
  const std::string path =
      pattern.starts_with('/') ? std::string(pattern) : expand_root(pattern, environment_, home_);
  std::vector<std::string> found = path.empty() ? std::vector<std::string>{} : expand(path);
  std::erase_if(found, [&](const std::string& candidate) {
    const auto real = real_path(candidate);
    return !real || std::ranges::any_of(projects_, [&](const std::string& project) {
      return is_within(*real, project) || is_within(absolute_path(candidate, "/"), project);
    });
  });
  return found;
}

std::vector<std::string> PackageSettings::files(std::string_view pattern) const {
  std::vector<std::string> found = paths(pattern);
  for (std::string& path : found) path = real_path(path).value_or(path);
  return found;
}

std::vector<std::string> PackageSettings::texts(std::string_view pattern) const {
  std::vector<std::string> found;
  for (const std::string& file : files(pattern)) {
    if (auto text = decode_text(read_file(file).value_or("")))
      found.push_back(std::move(text->utf8));
  }
  return found;
}

Environment PackageSettings::values(std::initializer_list<std::string_view> patterns) const {
  Environment found;
  for (const std::string_view pattern : patterns) {
    for (const std::string& text : texts(pattern)) read_values(text, found);
  }
  return found;
}

std::vector<std::string> PackageSettings::programs(std::string_view name) const {
  std::vector<std::string> found;
  const std::string search_path = variable({"PATH"});
  for (const std::string_view folder : split(search_path, ':')) {
    for (std::string& real :
         folder.starts_with('/') ? files(join_path(folder, name)) : std::vector<std::string>{}) {
      if (std::ranges::count(found, real) == 0) found.push_back(std::move(real));
    }
  }
  return found;
}

}  // namespace sandboxd
