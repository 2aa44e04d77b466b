// Messages that both the daemon and its workers send.
#pragma once

#include <algorithm>
#include <string>

#include "base/path.h"
#include "base/record.h"

namespace sandboxd {

// A line of progress, or a warning that should not wait for the reply.
struct Notice {
  std::string text;
  RECORD(Notice, text)
};

// The paths that have changed both in a live workspace and in its source.
struct BothChanged {
  // The changes overlap, so the workspace sees its own version.
  std::vector<std::string> shadowed;
  // The workspace has taken in the source's changes since the last result.
  std::vector<std::string> merged;
  RECORD(BothChanged, shadowed, merged)

  // Files in .git have no ways out to name.
  [[nodiscard]] bool has_overlapping_files() const {
    return std::ranges::any_of(shadowed,
                               [](const std::string& path) { return name_of(path) != ".git"; });
  }
};

struct Done {
  RECORD(Done)
};

}  // namespace sandboxd
