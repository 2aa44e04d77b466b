#include "workspace/git_config.h"

#include "base/environment.h"
#include "base/folder.h"
#include "base/path.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostConfigFiles = 1000;

char take_letter(std::string_view& text) {
  const char letter = text.front();
  text.remove_prefix(1);
  if (letter != '\r' || !text.starts_with('\n')) return letter;
  text.remove_prefix(1);
  return '\n';
}

void skip_line(std::string_view& text) {
  while (!text.empty() && take_letter(text) != '\n') {
  }
}

// A subsection's name is quoted, and may have a bracket.
void skip_section_header(std::string_view& text) {
  for (bool quoted = false; !text.empty();) {
    const char letter = take_letter(text);
    if (letter == '\n' || (letter == ']' && !quoted)) return;
    if (letter == '"') quoted = !quoted;
    if (letter == '\\' && !text.empty()) take_letter(text);
  }
}

std::string take_config_value(std::string_view& text) {
  std::string value;
  std::string blanks;
  for (bool quoted = false; !text.empty();) {
    const char letter = take_letter(text);
    if (letter == '\n') break;
    if (!quoted && (letter == '#' || letter == ';')) {
      skip_line(text);
      break;
    }
    if (!quoted && (letter == ' ' || letter == '\t')) {
      if (!value.empty()) blanks += letter;
      continue;
    }
    value += std::exchange(blanks, {});
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter != '\\') {
      value += letter;
    } else if (const char next = text.empty() ? '\n' : take_letter(text); next != '\n') {
      const std::size_t escape = std::string_view("ntb").find(next);
      value += escape == std::string_view::npos ? next : "\n\t\b"[escape];
    }
  }
  return value;
}

std::string config_text(const std::string& path) {
  const auto real = real_path(path);
  const auto folder = real ? Folder::open(parent_of(*real)) : fail(real.error());
  return folder ? folder->read(name_of(*real)).value_or("") : "";
}

}  // namespace

std::vector<std::string> git_config_values(std::string_view text, std::string_view key) {
  std::vector<std::string> values;
  for (std::string name; !text.empty();) {
    const char letter = take_letter(text);
    if (letter == '[') {
      skip_section_header(text);
    } else if (letter == '#' || letter == ';') {
      skip_line(text);
    } else if (letter == '=') {
      std::string value = take_config_value(text);
      if (lowercase(trim(name)) == key) values.push_back(std::move(value));
    } else if (letter != '\n') {
      name += letter;
      continue;
    }
    name.clear();
  }
  return values;
}

GitConfigPaths git_config_paths(const std::string& git_folder, const std::string& work_tree) {
  const std::string home = environment_value("HOME");
  std::vector<std::string> files{git_folder + "/config", git_folder + "/config.worktree"};
  const auto own_files = std::ssize(files);
  GitConfigPaths paths;
  for (std::size_t next = 0; next < files.size(); ++next) {
    const std::string text = config_text(files[next]);
    for (const std::string& value : git_config_values(text, "hookspath"))
      paths.hook_folders.push_back(absolute_path(expand_home(value, home), work_tree));
    for (const std::string& value : git_config_values(text, "path")) {
      std::string file = absolute_path(expand_home(value, home), parent_of(files[next]));
      if (files.size() < kMostConfigFiles && std::ranges::count(files, file) == 0)
        files.push_back(std::move(file));
    }
  }
  paths.included_files.assign(files.begin() + own_files, files.end());
  return paths;
}

}  // namespace sandboxd
