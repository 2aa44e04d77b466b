#pragma once

#include "base/error.h"

namespace sandboxd {

struct LandlockGrant {
  int folder = -1;
  bool writable = false;
};

// 0 when this kernel has no Landlock.
[[nodiscard]] int landlock_version();
// Takes every path but those beneath `grants` from this thread and its future children.
Result<> restrict_file_access(std::span<const LandlockGrant> grants);

}  // namespace sandboxd
