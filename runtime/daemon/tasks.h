#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/units.h"

namespace sandboxd {

using Task = std::move_only_function<void()>;

// Threads for work that blocks for as long as it likes: connections and jobs.
class Threads {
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

// Work that is kept off the callers' path: building ahead and tearing down.
class Background {
 public:
  explicit Background(unsigned workers);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { finish(); }

  void post(Task task, Clock::duration delay = {});
  [[nodiscard]] std::size_t backlog() const;
  // Runs what is queued, without the delays, and stops the workers.
  void finish();

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, Task> queue_;
  bool finishing_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace sandboxd
