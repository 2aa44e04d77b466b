#include "tools/attach/output_relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/chunk.h"
#include "base/files.h"

namespace sandboxd {

OutputRelay::OutputRelay(Fd source, int destination, ScreenState* screen)
    : source_(std::move(source)), destination_(destination), screen_(screen) {
  best_effort(set_nonblocking(source_.get()));
  if (const auto status = stat_of(destination)) destination_type_ = status->st_mode;
}

pollfd OutputRelay::waits_for() const {
  return blocked_ ? writable(destination_) : readable(source_.get());
}

bool OutputRelay::pump() {
  if (!source_) return false;
  return S_ISFIFO(destination_type_) ? splice_some() : copy_some();
}

void OutputRelay::drain() {
  while (pump() || blocked_) {
    std::array room{waits_for()};
    if (blocked_) wait_for_any(room);
  }
}

// The destination's own flags are shared with other processes, so it is never made non-blocking.
bool OutputRelay::splice_some() {
  const bool had_data = is_readable(source_.get());
  blocked_ = false;
  if (!had_data) return false;
  const ssize_t moved =
      splice(source_.get(), nullptr, destination_, nullptr, kChunkSize, SPLICE_F_NONBLOCK);
  if (moved == 0) source_.reset();
  if (moved >= 0) return moved > 0;
  blocked_ = errno == EAGAIN;
  return !blocked_ && give_up();
}

bool OutputRelay::copy_some() {
  if (pending_.empty()) {
    const std::span<char> chunk = chunk_buffer();
    const ssize_t count = read(source_.get(), chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EAGAIN)) source_.reset();
    if (count <= 0) return false;
    pending_.assign(chunk.data(), static_cast<std::size_t>(count));
  }
  const ssize_t written = S_ISSOCK(destination_type_)
                              ? send(destination_, pending_.data(), pending_.size(), MSG_DONTWAIT)
                              : write(destination_, pending_.data(), pending_.size());
  if (written < 0 && errno != EAGAIN && errno != EINTR) return give_up();
  const auto count = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
  if (screen_ != nullptr) screen_->feed(std::string_view(pending_).substr(0, count));
  pending_.erase(0, count);
  blocked_ = !pending_.empty();
  return true;
}

// Closes the source, so that the workload gets SIGPIPE as it would without the relay.
bool OutputRelay::give_up() {
  if (errno != EPIPE && errno != ECONNRESET) error_number_ = errno;
  source_.reset();
  blocked_ = false;
  return false;
}

}  // namespace sandboxd
