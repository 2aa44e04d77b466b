// The tarball's programs find their libraries in a folder beside them, by $ORIGIN. A program that
// runs from memory has no origin, so the program that starts it hands it that folder.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"

namespace sandboxd {

struct BundledLibraries {
  // The child must inherit this under the same number, which is above all that have a fixed use.
  Fd folder;
  // The child's library path. It names the descriptor, since it could not hold a path with a colon.
  std::vector<std::string> variables;
};

// Both members are empty unless this process has loaded its own libraries from such a folder. The
// first call opens it, and it may be moved afterwards.
const Result<BundledLibraries>& bundled_libraries();

}  // namespace sandboxd
