#pragma once

#include "telemetry/event_bus.h"

namespace sandboxd {

// Publishes what happens to one sandbox as a whole, whichever command causes it. Safe from any
// thread.
class SandboxEvents {
 public:
  explicit SandboxEvents(EventBus& bus) : bus_(bus) {}

  // A sandbox from the pool learns whose it is only after it was built.
  void set_origin(EventOrigin origin) {
    const std::scoped_lock lock(mutex_);
    origin_ = std::move(origin);
  }

  void on_denied_host(const DeniedHost& host) {
    publish({.type = EventType::denial, .kind = "host", .text = host.target(), .count = 1});
  }

  void on_sample(const UsageSample& sample) {
    if (!bus_.has_subscribers() || Clock::now() < next_sample_.load()) return;
    next_sample_ = Clock::now() + kUsageInterval;
    publish({.type = EventType::usage, .usage = sample});
  }

 private:
  static constexpr std::chrono::seconds kUsageInterval{1};

  void publish(Event event) {
    std::unique_lock lock(mutex_);
    event.origin = origin_;
    lock.unlock();
    bus_.publish(std::move(event));
  }

  EventBus& bus_;
  std::atomic<Clock::time_point> next_sample_;
  std::mutex mutex_;
  EventOrigin origin_;
};

}  // namespace sandboxd
