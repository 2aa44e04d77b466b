#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/repository.h"

namespace sandboxd {

// Finds the git repository of a project whose git folder is outside it: a subfolder, a linked
// worktree or a submodule. The project's .git file is not trusted alone: the repository must point
// back to the project.
[[nodiscard]] std::optional<Repository> find_outer_repository(const std::string& project,
                                                              const std::string& home);

// The .gitignore files above the project, by their folder within the work tree.
[[nodiscard]] std::map<std::string, std::string> outer_ignore_files(const std::string& project,
                                                                    const Repository& repository);

// The project's path relative to the nearest work tree, whether or not a sandbox gets that
// repository.
[[nodiscard]] std::string path_in_work_tree(const std::string& project);

}  // namespace sandboxd
