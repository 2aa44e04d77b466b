#pragma once

#include <string>
#include <vector>

#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

// A commit that was made in the workspace, at which HEAD or some ref points.
struct Tip {
  // The real repository's git folder, and the workspace's layers for that folder.
  std::string git_folder;
  std::vector<std::string> layers;
  // Empty for HEAD.
  std::string branch;
  std::string commit;
  // The number of commits that the real repository lacks.
  std::uint64_t new_commits = 0;
};

// Searches the project's repository and its submodules. An unreadable repository adds a warning.
[[nodiscard]] std::vector<Tip> find_new_tips(const LayerStack& stack, const Comparison& comparison,
                                             std::vector<std::string>& warnings);

// Copies the tip's objects to the real repository, each checked against its id, and creates a new
// branch. Returns the branch's name.
Result<std::string> import_tip(const Tip& tip, const std::string& workspace_id);

}  // namespace sandboxd
