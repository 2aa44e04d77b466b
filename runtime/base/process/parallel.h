#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"

namespace sandboxd {

// Calls `work` with each number below `count`, on several threads, until one call fails.
Result<> in_parallel(std::size_t count, const auto& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Result<> outcome;
  const auto take_turns = [&] {
    for (std::size_t number = 0; (number = next++) < count;) {
      auto done = work(number);
      if (done) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      outcome = std::move(done);
    }
  };
  {
    static const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(threads, count)) helpers.emplace_back(take_turns);
    take_turns();
  }
  return outcome;
}

}  // namespace sandboxd
