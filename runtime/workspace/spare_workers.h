#pragma once

#include <deque>

#include "spawn/init_process.h"
#include "threads/threads.h"

namespace sandboxd {

// Workers that have been started ahead, since loading one takes longer than most of their tasks. A
// spare has been given nothing yet, and none is ever put back. Safe from any thread.
class SpareWorkers {
 public:
  using Start = std::function<Result<InitProcess>()>;

  // With `most` at 0, each is started when it is needed.
  SpareWorkers(Scheduler& scheduler, std::size_t most, Start start)
      : scheduler_(scheduler), most_(most), start_(std::move(start)) {}

  Result<InitProcess> take();
  // For one that has answered. It is ended in the background, and replaced.
  void retire(InitProcess worker);
  void drop_unused_since(Clock::time_point cutoff);

 private:
  void refill();

  Scheduler& scheduler_;
  std::size_t most_;
  Start start_;
  std::mutex mutex_;
  std::deque<InitProcess> ready_;
  // It grows by one whenever a caller finds none.
  std::size_t wanted_ = 0;
  bool is_refilling_ = false;
  Clock::time_point last_used_;
};

}  // namespace sandboxd
