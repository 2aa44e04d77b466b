#include "mcp/protocol/line_reader.h"

#include <unistd.h>

#include <array>

#include "base/chunk.h"

namespace sandboxd::mcp {

LineReader::Status LineReader::next(std::string& line) {
  while (true) {
    const std::size_t end = buffer_.find('\n', searched_);
    if (end != std::string::npos) {
      line.assign(buffer_, 0, end);
      buffer_.erase(0, end + 1);
      searched_ = 0;
      if (std::exchange(skipping_, false)) continue;
      return end > longest_ ? Status::too_long : Status::line;
    }
    const bool newly_too_long = !skipping_ && buffer_.size() > longest_;
    skipping_ = skipping_ || newly_too_long;
    if (skipping_) buffer_.clear();
    searched_ = buffer_.size();
    if (newly_too_long) return Status::too_long;
    if (ended_) return Status::end;
    ended_ = !fill();
    if (ended_ && !buffer_.empty()) buffer_ += '\n';
  }
}

bool LineReader::fill() {
  std::array events{readable(input_), pollfd{output_, 0, 0}};
  wait_for_any(events);
  if (events[1].revents != 0) return false;
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = read(input_, chunk.data(), chunk.size());
  if (count > 0) buffer_.append(chunk.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

}  // namespace sandboxd::mcp
