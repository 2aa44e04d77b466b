#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/json.h"

namespace sandboxd::mcp {

// One JSON object a line, on stderr. A thread writes them, so that a stalled reader of the log
// stalls no request. Past a bound lines are dropped, and the next one counts them.
class JsonLog {
 public:
  // Call it once the process is confined, since it starts that thread.
  JsonLog();

  void write(std::string_view level, std::string_view event, Json members);
  // It gives up after a second.
  void flush();

 private:
  void write_out(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string pending_;
  bool writing_ = false;
  std::uint64_t dropped_ = 0;
  std::jthread writer_;
};

}  // namespace sandboxd::mcp
