#pragma once

#include <vector>

#include "worker/comparison.h"

namespace sandboxd {

// In the format of `git diff --binary`. Gives a warning for each listed change that such a patch
// cannot carry. `prefix` is the project's place in its work tree: from a subfolder, git passes over
// paths that do not start with it.
Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen,
                                             const std::string& prefix);

}  // namespace sandboxd
