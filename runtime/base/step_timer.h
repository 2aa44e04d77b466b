#pragma once

#include "base/units.h"

namespace sandboxd {

// Times a sequence of steps, for debug logs.
class StepTimer {
 public:
  void finished(std::string_view step) {
    const Clock::time_point now = Clock::now();
    const auto elapsed = std::chrono::round<std::chrono::microseconds>(now - last_);
    summary_ += cat(summary_.empty() ? "" : ", ", step, ' ', elapsed.count(), "us");
    last_ = now;
  }
  [[nodiscard]] const std::string& summary() const { return summary_; }

 private:
  Clock::time_point last_ = Clock::now();
  std::string summary_;
};

}  // namespace sandboxd
