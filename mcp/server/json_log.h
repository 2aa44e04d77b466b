#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/json.h"

namespace sandboxd::mcp {

// Logs one JSON object per line to stderr. A separate thread writes them, so that a stalled log
// reader blocks no request. When the buffer is full, lines are dropped, and the next line reports
// how many.
class JsonLog {
 public:
  // Starts the writer thread, so construct it only after the process is confined.
  JsonLog();

  void write(std::string_view level, std::string_view event, Json members);
  // Waits up to one second for the pending lines to be written.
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
