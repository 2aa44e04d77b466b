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

// Finds renames, of which a patch then shows one entry, and counts the lines of each change.
void describe_for_person(const Comparison& comparison, const std::vector<Difference*>& chosen);

// The old file with all hunks of its patch but the `declined` ones, which are counted from 0.
Result<FileVersion> without_hunks(const Comparison& comparison, const Difference& difference,
                                  const std::vector<std::uint32_t>& declined);

}  // namespace sandboxd
