#pragma once

#include <poll.h>

#include <span>

#include "base/fd.h"
#include "wire/messages.h"

namespace sandboxd {

// What a job drives: a command, or one call of a service. One thread at a time calls `wait`.
class Work {
 public:
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  // Returns once anything has happened, here or on `others`, whose revents it sets.
  virtual void wait(std::span<pollfd> others, Clock::time_point deadline) = 0;
  virtual void forward(const ForwardSignal& signal) = 0;
  virtual void cancel() = 0;
  // Set when it has ended, or could not start.
  [[nodiscard]] virtual const std::optional<Result<Report>>& outcome() const = 0;
  // Nothing of it is left to wait for.
  [[nodiscard]] virtual bool over() const = 0;

  virtual Fd take_terminal() { return {}; }
  virtual std::string take_progress() { return {}; }
  virtual std::optional<CallOutcome> take_call_outcome() { return std::nullopt; }
};

}  // namespace sandboxd
