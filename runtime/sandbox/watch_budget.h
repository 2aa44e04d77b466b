#pragma once

#include <atomic>

#include "base/files.h"

namespace sandboxd {

// The daemon's inotify watches come out of a budget that the user's editor needs too, so all of its
// trees share half of that.
struct WatchBudget {
  inline static std::atomic<std::size_t> used = 0;

  [[nodiscard]] static bool has_room() {
    static const std::size_t most =
        parse_number<std::size_t>(
            trim(read_file("/proc/sys/fs/inotify/max_user_watches").value_or("")))
            .value_or(0);
    return used < most / 2;
  }
};

}  // namespace sandboxd
