#pragma once

#include "egress/network_log.h"
#include "ipc/question_messages.h"
#include "telemetry/event_bus.h"

namespace sandboxd {

// Publishes what happens to one sandbox as a whole, whichever command causes it. Safe from any
// thread.
class SandboxEvents final : public NetworkListener {
 public:
  explicit SandboxEvents(EventBus& bus) : bus_(bus) {}

  // A sandbox from the pool learns whose it is only after it was built.
  void set_origin(EventOrigin origin) {
    const std::scoped_lock lock(mutex_);
    origin_ = std::move(origin);
  }

  [[nodiscard]] EventOrigin origin() const {
    const std::scoped_lock lock(mutex_);
    return origin_;
  }

  void on_denial(const char* kind, const std::string& denied) override {
    publish({.type = EventType::denial, .kind = kind, .text = denied, .count = 1});
  }
  void on_question(const std::string& host) override {
    publish({.type = EventType::question,
             .kind = kHostQuestion,
             .text = cat("May the sandbox reach ", host, '?'),
             .subject_id = host});
  }
  void on_answer(const std::string& host, bool is_allowed) override {
    publish({.type = EventType::answer,
             .kind = kHostQuestion,
             .subject_id = host,
             .success = is_allowed});
  }

  void on_sample(const UsageSample& sample) {
    if (!bus_.has_subscribers() || Clock::now() < next_sample_.load()) return;
    next_sample_ = Clock::now() + kUsageInterval;
    publish({.type = EventType::usage, .usage = sample});
  }

 private:
  static constexpr std::chrono::seconds kUsageInterval{1};

  void publish(Event event) {
    event.origin = origin();
    bus_.publish(std::move(event));
  }

  EventBus& bus_;
  std::atomic<Clock::time_point> next_sample_;
  mutable std::mutex mutex_;
  EventOrigin origin_;
};

}  // namespace sandboxd
