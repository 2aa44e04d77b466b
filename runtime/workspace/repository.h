#pragma once

#include <map>
#include <optional>
#include <string>

#include "spawn/view.h"

namespace sandboxd {

// The git repository of a project that does not hold it: a subfolder, a linked worktree or a
// submodule. The project's own files are not trusted to name it: it must name the project back.
[[nodiscard]] std::optional<Repository> find_outer_repository(const std::string& project,
                                                              const std::string& home);

// The .gitignore files above the project, by their folder within the work tree.
[[nodiscard]] std::map<std::string, std::string> outer_ignore_files(const std::string& project,
                                                                    const Repository& repository);

// The project's place in the nearest work tree, whether or not a sandbox gets that repository.
[[nodiscard]] std::string place_in_work_tree(const std::string& project);

}  // namespace sandboxd
