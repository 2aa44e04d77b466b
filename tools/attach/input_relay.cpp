#include "tools/attach/input_relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/chunk.h"
#include "base/files.h"

namespace sandboxd {
namespace {

constexpr std::size_t kPage = 4 * kKiB;

std::size_t bytes_in(int pipe) {
  int count = 0;
  ioctl(pipe, FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

}  // namespace

InputRelay::InputRelay(Pipe pipe) : pipe_(std::move(pipe)) {
  best_effort(set_nonblocking(pipe_.writer.get()));
  const auto status = stat_of(STDIN_FILENO);
  seekable_ = status && S_ISREG(status->st_mode);
  // The pipe holds a single buffer, so "writable" means that the workload has read all of it.
  lending_ =
      status && S_ISFIFO(status->st_mode) && fcntl(pipe_.writer.get(), F_SETPIPE_SZ, kPage) > 0;
}

pollfd InputRelay::waits_for() const {
  if (!pipe_.writer) return readable(-1);
  return lent_ > 0 || !pending_.empty() ? writable(pipe_.writer.get()) : readable(STDIN_FILENO);
}

void InputRelay::pump() {
  if (!lending_) {
    copy();
  } else if (lent_ == 0) {
    lend();
  } else {
    take_lent(lent_);
    // A workload that has read this much probably wants all of the input, so switch to faster
    // copying.
    lending_ = taken_ < kChunkSize;
    if (!lending_) fcntl(pipe_.writer.get(), F_SETPIPE_SZ, kChunkSize);
  }
}

void InputRelay::lend() {
  const ssize_t count = tee(STDIN_FILENO, pipe_.writer.get(), kPage, SPLICE_F_NONBLOCK);
  if (count > 0) {
    lent_ = static_cast<std::size_t>(count);
  } else if (count < 0 && errno == EAGAIN) {
    // If the workload has filled its own input pipe, switch to copying, which waits for room.
    lending_ = bytes_in(pipe_.reader.get()) == 0;
  } else {
    pipe_.writer.reset();
  }
}

void InputRelay::take_lent(std::size_t count) {
  std::array<char, kPage> discarded{};
  // Read only what is there: another reader may have taken the bytes, and then a read would block.
  best_effort(read(STDIN_FILENO, discarded.data(), std::min(count, bytes_in(STDIN_FILENO))));
  taken_ += count;
  lent_ = 0;
}

void InputRelay::copy() {
  if (pending_.empty()) {
    const std::span<char> chunk = chunk_buffer();
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) pipe_.writer.reset();
    if (count <= 0) return;
    pending_.assign(chunk.data(), static_cast<std::size_t>(count));
    taken_ += pending_.size();
  }
  const ssize_t written = write(pipe_.writer.get(), pending_.data(), pending_.size());
  if (written > 0) pending_.erase(0, static_cast<std::size_t>(written));
}

void InputRelay::give_back_unread() {
  const std::size_t unread = bytes_in(pipe_.reader.get());
  if (lent_ > unread) take_lent(lent_ - unread);
  if (seekable_) {
    lseek(STDIN_FILENO, -static_cast<off_t>(std::min(taken_, unread + pending_.size())), SEEK_CUR);
  }
  pipe_.reader.reset();
}

}  // namespace sandboxd
