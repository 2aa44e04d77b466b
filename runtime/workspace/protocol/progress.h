#pragma once

#include "workspace/protocol/messages.h"

namespace sandboxd {

// Tells the waiting client how far a long task has come, at most once a second.
class Progress {
 public:
  Progress() = default;
  explicit Progress(const Fd& control) : control_(&control) {}

  // `describe` gives the text, and is called only when a report is due.
  void report(const auto& describe) {
    if (control_ == nullptr || Clock::now() < next_) return;
    next_ = Clock::now() + kInterval;
    // An apply goes on to its end even if the daemon is gone.
    best_effort(send<WorkerReply>(*control_, Notice{describe()}));
  }

 private:
  static constexpr std::chrono::seconds kInterval{1};

  const Fd* control_ = nullptr;
  Clock::time_point next_ = Clock::now() + kInterval;
};

}  // namespace sandboxd
