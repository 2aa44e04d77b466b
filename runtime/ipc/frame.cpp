#include "ipc/frame.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace sandboxd {
namespace {

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

Failure disconnected() { return fail(ErrorKind::disconnected, "the connection was closed"); }

Failure too_large(std::size_t size) {
  return invalid(
      cat("a message of ", format_size(size), " is over the limit of ", format_size(kLargestFrame)),
      "pass large data in a file");
}

void take_descriptors(msghdr& header, std::vector<Fd>& descriptors) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(part) + offset, sizeof descriptor);
      descriptors.emplace_back(descriptor);
    }
  }
}

Result<> receive_exactly(const Fd& socket, std::span<char> into, std::vector<Fd>& descriptors,
                         Clock::time_point deadline) {
  while (!into.empty()) {
    iovec data{into.data(), into.size()};
    ControlBuffer control;
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = &control,
                  .msg_controllen = sizeof control};
    const ssize_t count =
        recvmsg(socket.get(), &header, MSG_CMSG_CLOEXEC | (deadline == kNever ? 0 : MSG_DONTWAIT));
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return disconnected();
    if (count > 0) {
      take_descriptors(header, descriptors);
      if ((header.msg_flags & MSG_CTRUNC) != 0 || descriptors.size() > kMostDescriptors) {
        return fail(ErrorKind::resource_limit, "a message has more descriptors than can be taken",
                    descriptors.size() > kMostDescriptors
                        ? ""
                        : "too many files are open: run less at once, or raise ulimit -Hn and run "
                          "sandbox-ctl stop");
      }
      into = into.subspan(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      if (!wait_readable(socket.get(), deadline)) {
        return fail(ErrorKind::timeout, "no whole message came in time");
      }
    } else if (errno != EINTR) {
      return fail_errno("receive a message");
    }
  }
  return {};
}

}  // namespace

Result<> send_frame(const Fd& socket, std::string_view payload, std::span<const int> descriptors) {
  if (payload.size() > kLargestFrame) return too_large(payload.size());
  if (descriptors.size() > kMostDescriptors) return invalid("too many descriptors for a message");
  const auto length = static_cast<std::uint32_t>(payload.size());
  std::string bytes =
      cat(std::string_view(reinterpret_cast<const char*>(&length), sizeof length), payload);
  for (std::size_t sent = 0; sent < bytes.size();) {
    iovec data{bytes.data() + sent, bytes.size() - sent};
    ControlBuffer control;
    msghdr header{.msg_iov = &data, .msg_iovlen = 1};
    if (sent == 0 && !descriptors.empty()) {
      header.msg_control = &control;
      header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
      auto* part = reinterpret_cast<cmsghdr*>(&control);
      part->cmsg_len = CMSG_LEN(descriptors.size_bytes());
      part->cmsg_level = SOL_SOCKET;
      part->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(part), descriptors.data(), descriptors.size_bytes());
    }
    const ssize_t count = sendmsg(socket.get(), &header, MSG_NOSIGNAL);
    if (count >= 0) {
      sent += static_cast<std::size_t>(count);
    } else if (errno == EPIPE || errno == ECONNRESET) {
      return disconnected();
    } else if (errno != EINTR) {
      const int error_number = errno;
      // The peer would take whatever is sent next for the rest of this frame.
      if (sent > 0) shutdown(socket.get(), SHUT_WR);
      return fail_with_errno(error_number, "send a message");
    }
  }
  return {};
}

Result<Frame> receive_frame(const Fd& socket, Clock::time_point deadline) {
  Frame frame;
  std::uint32_t length = 0;
  TRY(receive_exactly(socket, {reinterpret_cast<char*>(&length), sizeof length}, frame.descriptors,
                      deadline));
  if (length > kLargestFrame) return too_large(length);
  // The buffer grows as bytes arrive, so that a large length field alone allocates little memory.
  while (frame.payload.size() < length) {
    const std::size_t have = frame.payload.size();
    frame.payload.resize(std::min<std::size_t>(length, std::max<std::size_t>(64 * kKiB, have * 2)));
    TRY(receive_exactly(socket, std::span(frame.payload).subspan(have), frame.descriptors,
                        deadline));
  }
  return frame;
}

}  // namespace sandboxd
