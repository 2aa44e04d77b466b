#pragma once

#include <string>
#include <vector>

namespace sandboxd {

// The values of `key`, in any section of a git config file. `key` is in lower case.
[[nodiscard]] std::vector<std::string> git_config_values(std::string_view text,
                                                         std::string_view key);

// What a repository's configuration may make git read or run, whatever the conditions on its
// includes. libgit2 gives only what holds now, and not the files that it came from.
struct GitConfigPaths {
  std::vector<std::string> included_files;
  std::vector<std::string> hook_folders;
};
[[nodiscard]] GitConfigPaths git_config_paths(const std::string& git_folder,
                                              const std::string& work_tree);

}  // namespace sandboxd
