#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/tree/tree_usage.h"
#include "limits/cgroup.h"
#include "limits/process_usage.h"
#include "limits/usage.h"

namespace sandboxd {

struct WatchedSandbox {
  Limits limits;
  // With a cgroup, the kernel enforces memory and tasks, and the watchdog only observes them.
  const Cgroup* cgroup = nullptr;
  pid_t init = 0;
  Folder proc;
  Folder memory_files;
  Fd sysv_segments;
  std::vector<Folder> upper_layers;
  bool starts_empty = false;
  // Init and its helpers, which /proc lists too.
  std::uint64_t own_tasks = 0;
  std::function<TreeUsage(const Folder&)> measure;
  std::function<void()> kill_workloads;
  // Gets each sample, with the disk usage as it was last measured. It must not block.
  std::function<void(std::uint64_t memory, std::uint64_t disk, std::uint64_t tasks)> on_sample;
};

// Samples one sandbox's memory and disk while commands run, and kills them past a limit. Each has a
// thread, so that a long walk of the disk never delays the check on memory.
class Watchdog {
 public:
  // What the sandbox uses while one command runs.
  class Watch {
   public:
    explicit Watch(Watchdog& watchdog);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Most commands end before a first sample is due, and need no thread.
    void start_sampling();
    [[nodiscard]] Usage so_far() const;
    // Takes a last sample. After a failure, it looks for the limit that may have caused it.
    Usage conclude(bool failed);

   private:
    friend class Watchdog;
    Watchdog& watchdog_;
    Clock::time_point start_ = Clock::now();
    Cgroup::Events events_at_start_;
    // A workspace that is over its limit can still be cleaned up, but not grow.
    std::uint64_t disk_allowance_ = 0;
    std::uint64_t largest_file_at_start_ = 0;
    bool memory_files_were_full_ = false;
    bool sampling_ = false;
    Usage usage_;
  };

  explicit Watchdog(WatchedSandbox sandbox);

  [[nodiscard]] const Folder& proc() const { return sandbox_.proc; }
  [[nodiscard]] const Folder& memory_files() const { return sandbox_.memory_files; }
  [[nodiscard]] std::uint64_t exact_memory() const;

 private:
  Clock::duration sample_memory();
  Clock::duration sample_disk();
  [[nodiscard]] std::uint64_t memory_file_bytes() const;
  [[nodiscard]] bool memory_files_full() const;
  void repeat(const std::stop_token& stop, Clock::duration (Watchdog::*sample)());

  WatchedSandbox sandbox_;
  dev_t memory_files_device_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Watch*> watches_;
  TreeUsage disk_;
  Clock::duration disk_walk_time_{};
  Clock::duration unwalked_time_{};
  std::uint64_t memfd_bytes_ = 0;
  std::jthread memory_thread_;
  std::jthread disk_thread_;
};

}  // namespace sandboxd
