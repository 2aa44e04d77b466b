#include "host/git_config.h"

#include "base/folder.h"
#include "base/path.h"
#include "git/ignore_rules.h"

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

// A subsection's name is quoted, and may contain ']'.
GitSetting take_section_header(std::string_view& text) {
  GitSetting header;
  for (bool quoted = false; !text.empty();) {
    char letter = take_letter(text);
    if (letter == '\n' || (letter == ']' && !quoted)) break;
    if (letter == '"') {
      quoted = !quoted;
      if (!header.subsection) header.subsection = "";
      continue;
    }
    if (letter == '\\' && !text.empty()) letter = take_letter(text);
    (quoted ? *header.subsection : header.section) += letter;
  }
  header.section = lowercase(trim(header.section));
  // The older spelling, [section.subsection].
  if (const std::size_t dot = header.section.find('.'); dot != std::string::npos) {
    header.subsection =
        header.section.substr(dot + 1) + (header.subsection ? "." + *header.subsection : "");
    header.section.resize(dot);
  }
  return header;
}

std::string in_git_quotes(std::string_view text, bool is_value) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += is_value && letter == '\n' ? "\\n" : std::string(1, letter);
  }
  return quoted + '"';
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

// Matches an includeIf pattern. The syntax is that of .gitignore, but anchored.
bool fits_pattern(std::string_view pattern, std::string_view text) {
  IgnoreRules rule;
  rule.add("", cat('/', pattern, pattern.ends_with('/') ? "**" : ""));
  return rule.matches(text.starts_with('/') ? text.substr(1) : text, true);
}

struct IgnoreFileSearch {
  const GitUser& user;
  const std::string& git_folder;
  std::vector<std::string> remote_urls;
  std::string found;
  std::size_t files_read = 0;

  [[nodiscard]] bool holds(std::string_view condition, const std::string& file) const {
    const std::string_view kind = condition.substr(0, condition.find(':'));
    std::string pattern(condition.substr(std::min(kind.size() + 1, condition.size())));
    if (kind == "onbranch") {
      constexpr std::string_view kBranches = "ref: refs/heads/";
      const std::string head = read_git_file(git_folder + "/HEAD");
      return head.starts_with(kBranches) &&
             fits_pattern(pattern, trim(head).substr(kBranches.size()));
    }
    if (constexpr std::string_view kUrl = "remote.*.url:";
        kind == "hasconfig" && pattern.starts_with(kUrl)) {
      return std::ranges::any_of(remote_urls, [&](const std::string& url) {
        return fits_pattern(pattern.substr(kUrl.size()), url);
      });
    }
    if (kind != "gitdir" && kind != "gitdir/i") return false;
    pattern = expand_home(pattern, real_path(user.home).value_or(user.home));
    if (pattern.starts_with("./")) pattern.replace(0, 1, parent_of(real_path(file).value_or(file)));
    if (!pattern.starts_with('/')) pattern.insert(0, "**/");
    return kind == "gitdir" ? fits_pattern(pattern, git_folder)
                            : fits_pattern(lowercase(pattern), lowercase(git_folder));
  }

  void read(const std::string& file) {
    if (++files_read > kMostConfigFiles) return;
    for (const GitSetting& setting : parse_git_config(read_git_file(file))) {
      if (setting.section == "core" && setting.key == "excludesfile") {
        found = expand_home(setting.value.value_or(""), user.home);
      } else if (setting.is_include() &&
                 (!setting.subsection || holds(*setting.subsection, file))) {
        read(path_in_setting(user, file, *setting.value));
      }
    }
  }
};

}  // namespace

std::string GitSetting::text() const {
  return cat('[', section, subsection ? " " + in_git_quotes(*subsection, false) : "", "] ", key,
             value ? " = " + in_git_quotes(*value, true) : "", '\n');
}

std::vector<GitSetting> parse_git_config(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<GitSetting> settings;
  GitSetting header;
  std::string name;
  const auto add = [&](std::optional<std::string> value) {
    std::string key = lowercase(trim(name));
    name.clear();
    if (!key.empty())
      settings.push_back({header.section, header.subsection, std::move(key), std::move(value)});
  };
  while (!text.empty()) {
    const char letter = take_letter(text);
    if (letter == '=') {
      add(take_config_value(text));
    } else if (std::string_view("[#;\n").contains(letter)) {
      add(std::nullopt);
      if (letter == '[') header = take_section_header(text);
      if (letter == '#' || letter == ';') skip_line(text);
    } else {
      name += letter;
    }
  }
  add(std::nullopt);
  return settings;
}

std::vector<std::string> git_config_values(std::string_view text, std::string_view key) {
  std::vector<std::string> values;
  for (GitSetting& setting : parse_git_config(text)) {
    if (setting.key == key && setting.value) values.push_back(std::move(*setting.value));
  }
  return values;
}

std::string read_git_file(const std::string& path) {
  const auto real = real_path(path);
  const auto folder = real ? Folder::open(parent_of(*real)) : fail(real.error());
  return folder ? folder->read(name_of(*real)).value_or("") : "";
}

std::string user_git_file(const GitUser& user, std::string_view name) {
  return cat(user.config_home.empty() ? user.home + "/.config" : user.config_home, "/git/", name);
}

std::vector<std::string> global_config_files(const GitUser& user) {
  if (!user.global_config.empty()) return {user.global_config};
  return {user_git_file(user, "config"), user.home + "/.gitconfig"};
}

std::string path_in_setting(const GitUser& user, const std::string& file, std::string_view value) {
  return absolute_path(expand_home(value, user.home), parent_of(file));
}

GitConfigPaths git_config_paths(const GitUser& user, const std::string& git_folder,
                                const std::string& work_tree) {
  std::vector<std::string> files{git_folder + "/config", git_folder + "/config.worktree"};
  const auto own_files = std::ssize(files);
  std::ranges::move(global_config_files(user), std::back_inserter(files));
  GitConfigPaths paths;
  for (std::size_t next = 0; next < files.size(); ++next) {
    for (const GitSetting& setting : parse_git_config(read_git_file(files[next]))) {
      if (setting.key == "hookspath" && setting.value) {
        paths.hook_folders.push_back(
            absolute_path(expand_home(*setting.value, user.home), work_tree));
      }
      if (!setting.is_include()) continue;
      std::string file = path_in_setting(user, files[next], *setting.value);
      if (files.size() < kMostConfigFiles && std::ranges::count(files, file) == 0)
        files.push_back(std::move(file));
    }
  }
  paths.other_files.assign(files.begin() + own_files, files.end());
  return paths;
}

std::string global_ignore_rules(const GitUser& user, const std::string& git_folder,
                                std::string_view config) {
  // The repository's own excludesfile overrides the user's. It is not read, because a project is
  // not trusted to name a host file.
  if (!git_config_values(config, "excludesfile").empty()) return "";
  IgnoreFileSearch search{user, git_folder, git_config_values(config, "url"),
                          user_git_file(user, "ignore")};
  search.read("/etc/gitconfig");
  for (const std::string& file : global_config_files(user)) search.read(file);
  return search.found.starts_with('/') ? read_git_file(search.found) : "";
}

}  // namespace sandboxd
