#include "host/package_settings.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// This is large because one of the searched files is an executable (cargo).
constexpr std::size_t kLargestProgram = 128 * kMiB;

// Not glob(3), which would bring NSS into a static program.
std::vector<std::string> expand(std::string_view pattern) {
  std::vector<std::string> paths{"/"};
  for (const std::string_view name : split(pattern, '/')) {
    std::vector<std::string> deeper;
    for (const std::string& path : paths) {
      if (!name.contains('*')) {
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

std::vector<std::string> PackageSettings::files(std::string_view pattern) const {
  std::string path = expand_home(pattern, home_);
  if (pattern.starts_with('$')) {
    const std::string name(pattern.substr(1, pattern.find('/') - 1));
    const std::string value = variable({name.c_str()});
    if (!value.starts_with('/')) return {};
    path = cat(value, pattern.substr(name.size() + 1));
  }
  std::vector<std::string> found;
  for (const std::string& candidate : expand(path)) {
    const auto real = real_path(candidate);
    const auto holds_it = [&](const std::string& project) {
      return is_within(*real, project) || is_within(absolute_path(candidate, "/"), project);
    };
    if (real && std::ranges::none_of(projects_, holds_it)) found.push_back(*real);
  }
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

std::string PackageSettings::built_in(std::string_view program,
                                      std::initializer_list<std::string_view> patterns,
                                      std::string_view marker) const {
  std::vector<std::string> candidates;
  const std::string search_path = variable({"PATH"});
  for (const std::string_view folder : split(search_path, ':')) {
    for (const std::string& real :
         folder.starts_with('/') ? files(join_path(folder, program)) : std::vector<std::string>{}) {
      for (const std::string_view pattern : patterns)
        std::ranges::move(files(pattern.starts_with('.') ? join_path(parent_of(real), pattern)
                                                         : std::string(pattern)),
                          std::back_inserter(candidates));
    }
  }
  for (const std::string& file : candidates) {
    const std::string text = read_file(file, kLargestProgram).value_or("");
    const std::size_t found = text.find(marker);
    if (found == std::string::npos) continue;
    std::string_view rest = std::string_view(text).substr(found + marker.size(), 300);
    // The host starts right after a marker that ends in '=', '"' or '/'. Otherwise it is in the
    // next quoted string.
    if (!marker.ends_with('=') && !marker.ends_with('"') && !marker.ends_with('/'))
      rest.remove_prefix(rest.find_first_of("'\"") + 1);
    if (rest.starts_with("https://")) rest.remove_prefix(std::string_view("https://").size());
    return std::string(
        rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-")));
  }
  return "";
}

}  // namespace sandboxd
