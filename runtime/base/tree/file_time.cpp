#include "base/tree/file_time.h"

#include <sys/mman.h>

#include <thread>

#include "base/folder.h"

namespace sandboxd {

std::int64_t next_file_time() {
  const Fd probe(memfd_create("file-time", MFD_CLOEXEC));
  // A confined worker may make no such file. It waits for the clock that files get their times
  // from.
  if (!probe) {
    const std::int64_t now = unix_nanoseconds();
    for (int waited = 0; waited < 100 && coarse_file_time() <= now; ++waited)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    return coarse_file_time();
  }
  const auto touch = [&]() -> std::int64_t {
    struct stat status{};
    const bool touched = futimens(probe.get(), nullptr) == 0 && fstat(probe.get(), &status) == 0;
    // On failure return 0, which makes every file count as possibly changed.
    return touched ? nanoseconds_of(status.st_ctim) : 0;
  };
  for (const std::int64_t first = touch();;) {
    if (const std::int64_t next = touch(); next != first || next == 0) return next;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

std::int64_t coarse_file_time() {
  timespec now{};
  best_effort(clock_gettime(CLOCK_REALTIME_COARSE, &now));
  return nanoseconds_of(now);
}

bool may_have_changed_since(const struct stat& status, std::int64_t time) {
  // Some file systems round times down: exFAT to 10 ms, and FAT to 2 s.
  constexpr std::int64_t kHundredth = 10'000'000;
  std::int64_t rounding = status.st_ctim.tv_nsec % kHundredth == 0 ? kHundredth : 0;
  if (status.st_ctim.tv_nsec == 0) rounding = 200 * kHundredth;
  return nanoseconds_of(status.st_ctim) + rounding >= time;
}

}  // namespace sandboxd
