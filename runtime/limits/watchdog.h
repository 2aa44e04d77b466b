#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/tree/tree_usage.h"
#include "limits/cgroup.h"
#include "limits/idle_watcher.h"
#include "limits/memory_meter.h"
#include "limits/usage.h"

namespace sandboxd {

struct WatchedSandbox {
  Limits limits;
  // With a cgroup, the kernel enforces memory and tasks, and the watchdog only observes them.
  const Cgroup* cgroup = nullptr;
  bool starts_empty = false;
  std::vector<CoveredFile> covered;
  // Walks all that the workload can fill. It fails while a layer is being moved.
  std::function<Result<TreeUsage>()> measure;
  std::function<void()> kill_workloads;
  // Calls its argument while no workload runs.
  std::function<void(const std::function<void()>&)> while_paused;
  // Gets each sample, with the disk usage as it was last measured. It must not block.
  std::function<void(std::uint64_t memory, std::uint64_t disk, std::uint64_t tasks,
                     const Folder& proc)>
      on_sample;
};

// Samples one sandbox while its commands use the CPU, and kills them past a limit. One thread takes
// the quick samples. Another walks the upper layers, so that a long walk never delays those.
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

    [[nodiscard]] bool needs_last_walk(bool failed);

    Watchdog& watchdog_;
    Clock::time_point start_ = Clock::now();
    Cgroup::Events events_at_start_;
    // A workspace that is over its limit can still be cleaned up, but not grow.
    std::uint64_t disk_allowance_ = 0;
    std::uint64_t largest_file_at_start_ = 0;
    bool was_too_deep_ = false;
    bool memory_files_were_full_ = false;
    bool sampling_ = false;
    Usage usage_;
  };

  Watchdog(WatchedSandbox sandbox, MemoryMeter::Sources sources, DiskGrowth& growth,
           IdleWatcher& idle);

  [[nodiscard]] const Folder& proc() const { return memory_.sources().proc; }
  [[nodiscard]] const Folder& memory_files() const { return memory_.sources().memory_files; }
  [[nodiscard]] std::uint64_t exact_memory() const { return memory_.exact_bytes(); }
  // No process has run since the last sample.
  [[nodiscard]] bool is_idle() const { return is_idle_; }
  // It rises while any process runs.
  [[nodiscard]] std::uint64_t samples_taken() const { return samples_taken_; }

 private:
  // The first three give the time until they are due again.
  Clock::duration sample_memory();
  Clock::duration check_disk_growth();
  Clock::duration count_unnamed_files();
  void check_covered_files();
  void walk_disk();
  // Kills the workloads if the disk's last figures are over the limit.
  void judge_disk();

  // These need the lock.
  [[nodiscard]] bool is_sampling() const;
  [[nodiscard]] std::uint64_t most_disk_now() const;
  [[nodiscard]] std::uint64_t least_allowance() const;
  [[nodiscard]] Clock::time_point next_walk() const;

  void set_idle(bool is_idle);
  void sample_while_active(const std::stop_token& stop);
  void walk_while_active(const std::stop_token& stop);

  WatchedSandbox sandbox_;
  MemoryMeter memory_;
  DiskGrowth& growth_;
  IdleWatcher& idle_;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Watch*> watches_;
  std::atomic<bool> is_idle_ = false;
  std::atomic<std::uint64_t> samples_taken_ = 0;
  // The latest walk of the upper layers.
  struct Walk {
    TreeUsage usage;
    Clock::time_point start;
    Clock::duration took{};
    // DiskGrowth::total at its start.
    std::uint64_t growth = 0;
  } walk_;
  // For how long commands have run since then.
  Clock::duration unwalked_time_{};
  std::uint64_t unnamed_disk_bytes_ = 0;
  std::jthread sampling_thread_;
  std::jthread walking_thread_;
};

}  // namespace sandboxd
