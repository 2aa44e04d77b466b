#pragma once

#include <cstdint>
#include <vector>

#include "ipc/init_config.h"

namespace sandboxd {

// Files to mount over those of /proc and /sys from which programs size their heaps and thread
// pools. There are none for a limit that the host is under anyway. Their figures of use stand
// still.
[[nodiscard]] std::vector<Mount> files_for_limits(std::uint64_t memory,
                                                  std::vector<std::uint32_t> cpus);

}  // namespace sandboxd
