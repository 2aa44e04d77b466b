#pragma once

#include <vector>

#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

// Writes a patch in the format of `git diff --binary`. Returns a warning for each listed change
// that the format cannot express. `prefix` is the project's path in its work tree: run from a
// subfolder, git skips paths that do not start with it.
Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen,
                                             const std::string& prefix);

}  // namespace sandboxd
