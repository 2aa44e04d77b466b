#pragma once

#include <sys/stat.h>

#include <cstdint>

namespace sandboxd {

// A time, in nanoseconds since 1970, that separates changes to files: each earlier change has an
// older ctime, and no later change has. A clock reading does not, since file times move in ticks.
// Before Linux 6.13, this waits for the next tick.
[[nodiscard]] std::int64_t next_file_time();

// Whether the file may have changed at or after a time that next_file_time gave.
[[nodiscard]] bool may_have_changed_since(const struct stat& status, std::int64_t time);

}  // namespace sandboxd
