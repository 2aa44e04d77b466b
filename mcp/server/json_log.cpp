#include "mcp/server/json_log.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.h"

namespace sandboxd::mcp {

JsonLog::JsonLog() : writer_([this](const std::stop_token& stop) { write_out(stop); }) {}

void JsonLog::write(std::string_view level, std::string_view event, Json members) {
  constexpr std::size_t kMostPending = 4 * kMiB;
  members.update({{"time", format_time(unix_milliseconds())}, {"level", level}, {"event", event}});
  const std::scoped_lock lock(mutex_);
  if (pending_.size() > kMostPending) {
    ++dropped_;
    return;
  }
  if (dropped_ > 0) members["lines_dropped"] = std::exchange(dropped_, 0);
  pending_ += dump_json(members) + '\n';
  changed_.notify_all();
}

void JsonLog::write_out(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !pending_.empty(); })) {
    const std::string lines = std::exchange(pending_, {});
    writing_ = true;
    lock.unlock();
    best_effort(write_all(STDERR_FILENO, lines));
    lock.lock();
    writing_ = false;
    changed_.notify_all();
  }
}

void JsonLog::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(1),
                    [this] { return pending_.empty() && !writing_; });
}

}  // namespace sandboxd::mcp
