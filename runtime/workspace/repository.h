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

// `git status` rewrites the index. If that is all that a live workspace did to its repository, and
// the host has staged or committed since, the old index would seem to undo that. This drops it,
// and gives whether it did.
bool drop_outdated_index(const std::string& upper, const std::string& real,
                         const std::string& own_folder);

}  // namespace sandboxd
