#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/caller.h"

// Parses git's configuration files. libgit2 reports only the effective values, not the files that
// they came from or the conditions on includes.

namespace sandboxd {

struct GitSetting {
  // The section and the key are in lower case.
  std::string section;
  std::optional<std::string> subsection;
  std::string key;
  // Absent for a key that stands alone, which means true.
  std::optional<std::string> value;
  bool operator==(const GitSetting&) const = default;

  [[nodiscard]] bool is_include() const {
    return key == "path" && value && (section == "include" || section == "includeif");
  }
  // The setting as a configuration line, with its section header.
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] std::vector<GitSetting> parse_git_config(std::string_view text);

// The values of `key`, in any section. `key` is in lower case.
[[nodiscard]] std::vector<std::string> git_config_values(std::string_view text,
                                                         std::string_view key);

// Empty unless there is a regular file at `path`, or a link to one.
[[nodiscard]] std::string read_git_file(const std::string& path);

// The path of a file, such as "ignore", in the user's ~/.config/git or its XDG equivalent.
[[nodiscard]] std::string user_git_file(const GitUser& user, std::string_view name);
// In the order in which git reads them.
[[nodiscard]] std::vector<std::string> global_config_files(const GitUser& user);
// Resolves a path that a setting in `file` gives to an absolute path.
[[nodiscard]] std::string path_in_setting(const GitUser& user, const std::string& file,
                                          std::string_view value);

// What the configuration may make git read or run, whatever the conditions on its includes.
struct GitConfigPaths {
  // Every configuration file except the repository's own.
  std::vector<std::string> other_files;
  std::vector<std::string> hook_folders;
};
[[nodiscard]] GitConfigPaths git_config_paths(const GitUser& user, const std::string& git_folder,
                                              const std::string& work_tree);

// The content of the user's global ignore file, as git finds it for the repository whose HEAD is in
// `git_folder`. `config` is that repository's configuration.
[[nodiscard]] std::string global_ignore_rules(const GitUser& user, const std::string& git_folder,
                                              std::string_view config);

}  // namespace sandboxd
