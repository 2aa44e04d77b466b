#pragma once

#include "worker/commits.h"

namespace sandboxd {

// A shell command that brings `branch`, which has the tip's commit, into the user's current branch.
// `git merge` refuses to, since the applied files look to it like edits that it would overwrite.
// The command changes no file of the work tree, keeps what the user has staged, and loses no commit
// that the user makes before running it. It is an error if there is no such command.
Result<std::string> merge_command(const Tip& tip, const std::string& own_folder,
                                  const std::string& branch);

}  // namespace sandboxd
