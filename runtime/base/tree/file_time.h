#pragma once

#include <sys/stat.h>

#include <cstdint>

namespace sandboxd {

// Returns a cutoff time in nanoseconds since 1970: every earlier file change has an older ctime,
// and no later change does. Reading the clock is not enough, because file times advance in ticks.
// Before Linux 6.13, this waits for the next tick.
[[nodiscard]] std::int64_t next_file_time();

// Reads the clock used for file times, without waiting. No later change has an older ctime, but an
// earlier change may have this same ctime.
[[nodiscard]] std::int64_t coarse_file_time();

// Whether the file may have changed at or after a time that next_file_time gave.
[[nodiscard]] bool may_have_changed_since(const struct stat& status, std::int64_t time);

}  // namespace sandboxd
