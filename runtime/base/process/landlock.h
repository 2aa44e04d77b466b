#pragma once

#include "base/error.h"

namespace sandboxd {

struct LandlockGrant {
  int folder = -1;
  bool writable = false;
};

// 0 when this kernel has no Landlock.
[[nodiscard]] int landlock_version();
// Limits this thread and its future children to the paths beneath `grants`.
Result<> restrict_file_access(std::span<const LandlockGrant> grants);

}  // namespace sandboxd
