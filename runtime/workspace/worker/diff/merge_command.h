#pragma once

#include "workspace/worker/diff/commits.h"

namespace sandboxd {

// Returns a shell command that merges `branch`, which has the tip's commit, into the user's current
// branch. `git merge` refuses to, because it sees the applied files as edits that it would
// overwrite. The command changes no file of the work tree, keeps what the user has staged, and
// loses no commit that the user makes before running it. Fails if there is no such command.
Result<std::string> merge_command(const Tip& tip, const std::string& own_folder,
                                  const std::string& branch);

}  // namespace sandboxd
