#pragma once

#include <string>
#include <vector>

#include "worker/comparison.h"

namespace sandboxd {

// A commit that was made in the workspace, at which HEAD or some ref points.
struct Tip {
  // The real repository's folder, and the layers that stand for it in the workspace.
  std::string git_folder;
  std::vector<std::string> layers;
  // Empty for HEAD.
  std::string branch;
  std::string commit;
  // How many the real repository lacks.
  std::uint64_t new_commits = 0;
};

// In the project's repository and in its submodules. One that cannot be read gives a warning.
[[nodiscard]] std::vector<Tip> find_new_tips(const Stack& stack, const Comparison& comparison,
                                             std::vector<std::string>& warnings);

// Adds the objects, each checked against its id, and a new branch. Gives the branch's name.
Result<std::string> import_tip(const Tip& tip, const std::string& workspace_id);

}  // namespace sandboxd
