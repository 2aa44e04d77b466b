#pragma once

#include <poll.h>

#include <span>

#include "base/fd.h"
#include "ipc/messages.h"

namespace sandboxd {

// What a job drives: a command, or one call of a service. One thread at a time calls `wait`.
class Runnable {
 public:
  Runnable() = default;
  Runnable(const Runnable&) = delete;
  Runnable& operator=(const Runnable&) = delete;
  virtual ~Runnable() = default;

  // Returns once anything has happened, here or on `others`, whose revents it sets.
  virtual void wait(std::span<pollfd> others, Clock::time_point deadline) = 0;
  virtual void forward(const ForwardSignal& signal) = 0;
  virtual void cancel() = 0;
  // Set when the work has ended, or could not start.
  [[nodiscard]] virtual const std::optional<Result<Report>>& outcome() const = 0;
  // True when none of its processes is left.
  [[nodiscard]] virtual bool over() const = 0;

  virtual Fd take_terminal() { return {}; }
  // These three give what has come up for the client since they were last called.
  virtual std::vector<std::string> take_notices() { return {}; }
  virtual bool take_suspension() { return false; }
  virtual int take_pid() { return 0; }
  virtual std::optional<CallOutcome> take_call_outcome() { return std::nullopt; }
};

}  // namespace sandboxd
