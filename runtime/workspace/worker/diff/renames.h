#pragma once

#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

// Pairs added files with deleted ones that are at least half the same, as git does. The added one
// gets `renamed_from`, and the deleted one becomes implied.
void find_renames(const Comparison& comparison, const std::vector<Difference*>& chosen);

}  // namespace sandboxd
