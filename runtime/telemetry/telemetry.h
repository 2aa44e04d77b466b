#pragma once

#include "telemetry/event_bus.h"

namespace sandboxd {

// The totals that status and the metrics show. Safe from any thread.
class Counters {
 public:
  void add(const std::string& name, std::uint64_t amount = 1) {
    const std::scoped_lock lock(mutex_);
    counts_[name] += amount;
  }
  [[nodiscard]] std::map<std::string, std::uint64_t> all() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::uint64_t> counts_;
};

struct Telemetry {
  Counters counters;
  EventBus events;
};

}  // namespace sandboxd
