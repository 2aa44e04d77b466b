#pragma once

#include <mutex>

#include "limits/process_usage.h"

namespace sandboxd {

// Measures the memory of a sandbox that has no cgroup. Safe from any thread.
class MemoryMeter {
 public:
  struct Sources {
    pid_t init = 0;
    Folder proc;
    Folder memory_files;
    Fd sysv_segments;
    // Init and its helpers, which /proc lists too.
    std::uint64_t own_tasks = 0;
  };

  explicit MemoryMeter(Sources sources);

  [[nodiscard]] const Sources& sources() const { return sources_; }

  struct Sample {
    std::uint64_t bytes = 0;
    std::uint64_t tasks = 0;
    // What the next sample will take, unless it has to be exact.
    Clock::duration cost{};
  };
  // A quick sample counts a shared page for each process. Near `limit` it is corrected now and
  // then, and one that is over it is always exact.
  Sample sample(std::uint64_t limit);
  [[nodiscard]] std::uint64_t exact_bytes() const;
  // Searches for the files that have no name. Later samples count those in memory, and this gives
  // the bytes of those on disk.
  std::uint64_t count_unnamed_files();

  // What is in /tmp, home, /dev/shm and SysV segments.
  [[nodiscard]] std::uint64_t file_bytes() const;
  [[nodiscard]] bool files_are_full() const;

 private:
  Sources sources_;
  dev_t memory_files_device_ = 0;
  std::mutex mutex_;
  std::uint64_t memfd_bytes_ = 0;
  // The last exact sample, the quick one that it corrected, and when the next is due.
  std::uint64_t exact_ = 0;
  std::uint64_t quick_ = 0;
  Clock::time_point next_exact_;
};

}  // namespace sandboxd
