#pragma once

#include <vector>

#include "worker/comparison.h"

namespace sandboxd {

// In the format of `git diff --binary`. Gives a warning for each listed change that such a patch
// cannot carry.
Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen);

}  // namespace sandboxd
