#pragma once

#include <vector>

#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

// Writes a patch in the format of `git diff --binary`. Returns a warning for each listed change
// that the format cannot express. `prefix` is the project's path in its work tree: run from a
// subfolder, git skips paths that do not start with it. It sets the hash of each file that it
// shows, so that a digest cannot be of other content, whatever a workload does meanwhile.
Result<std::vector<std::string>> write_patch(int file, const Comparison& comparison,
                                             const std::vector<Difference*>& chosen,
                                             const std::string& prefix, bool with_binaries);
// The content of one side of a change, as its patch has it.
Result<std::string> content_of_side(const Comparison& comparison, const Difference& difference,
                                    bool is_new);

// Finds renames, of which a patch then shows one entry, and counts the lines of each change.
void describe_for_person(const Comparison& comparison, const std::vector<Difference*>& chosen);

// The old file with all hunks of its patch but the `declined` ones, which are counted from 0.
Result<FileVersion> without_hunks(const Comparison& comparison, const Difference& difference,
                                  const std::vector<std::uint32_t>& declined);

}  // namespace sandboxd
