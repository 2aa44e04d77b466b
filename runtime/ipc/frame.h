// A frame is a 32-bit length in host order, that many bytes, and descriptors by SCM_RIGHTS.
#pragma once

#include "base/fd.h"

namespace sandboxd {

inline constexpr std::size_t kLargestFrame = 16 * kMiB;
inline constexpr std::size_t kMostDescriptors = 250;

struct Frame {
  std::string payload;
  std::vector<Fd> descriptors;
};

Result<> send_frame(const Fd& socket, std::string_view payload, std::span<const int> descriptors);
// Reads nothing past the frame, so the socket can still be polled or passed to another reader. A
// closed connection gives ErrorKind::disconnected.
Result<Frame> receive_frame(const Fd& socket, Clock::time_point deadline);

}  // namespace sandboxd
