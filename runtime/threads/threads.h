#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/fd.h"
#include "base/units.h"

namespace sandboxd {

using Task = std::move_only_function<void()>;

// Detached threads for work that blocks for as long as it likes: connections and jobs.
class ThreadGroup {
 public:
  Result<> start(Task task);
  [[nodiscard]] std::size_t running() const;
  // False if some are still running at the deadline.
  bool wait_for_all(Clock::time_point deadline);

 private:
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t running_ = 0;
};

// A fixed set of threads for work that no caller waits for, such as building and removing
// sandboxes.
class WorkQueue {
 public:
  explicit WorkQueue(unsigned workers);
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() { finish(); }

  void post(Task task, Clock::duration delay = {});
  [[nodiscard]] std::size_t backlog() const;
  // Runs what is queued, without the delays, and stops the threads. Later tasks are dropped.
  void finish();

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, Task> queue_;
  bool finishing_ = false;
  std::size_t running_ = 0;
  std::vector<std::jthread> workers_;
};

// The daemon's threads, and the signal for all of them to finish.
struct Scheduler {
  // Readable once the daemon has begun to stop.
  Fd stopping;
  ThreadGroup threads;
  // There are more threads than cores, since removing a sandbox mostly waits for the kernel.
  WorkQueue background{5};

  [[nodiscard]] bool is_stopping() const { return is_readable(stopping.get()); }
};

}  // namespace sandboxd
