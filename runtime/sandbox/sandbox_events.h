#pragma once

#include "egress/network_log.h"
#include "ipc/question_messages.h"
#include "limits/process_usage.h"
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

  // Only the watchdog's thread calls this.
  void on_sample(UsageSample sample, const Folder& proc) {
    const Clock::time_point now = Clock::now();
    if (!bus_.has_subscribers() || now < sampled_ + kUsageInterval) return;
    const Millis cpu_time = read_cpu_time(proc);
    const Millis used = std::max(cpu_time - std::exchange(cpu_time_, cpu_time), Millis(0));
    if (const Clock::time_point last = std::exchange(sampled_, now); last != Clock::time_point())
      sample.cpus = to_milliseconds(used) / to_milliseconds(now - last);
    publish({.type = EventType::usage, .usage = sample});
  }

 private:
  static constexpr std::chrono::seconds kUsageInterval{1};

  void publish(Event event) {
    event.origin = origin();
    bus_.publish(std::move(event));
  }

  EventBus& bus_;
  Clock::time_point sampled_;
  Millis cpu_time_{0};
  mutable std::mutex mutex_;
  EventOrigin origin_;
};

}  // namespace sandboxd
