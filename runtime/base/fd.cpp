#include "base/fd.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace sandboxd {

void Fd::reset(int descriptor) {
  const int saved = errno;
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = descriptor;
  errno = saved;
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  TRY(check(pipe2(ends.data(), O_CLOEXEC), "create a pipe"));
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::pair<Fd, Fd>> make_socket_pair() {
  std::array<int, 2> ends{};
  TRY(check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket"));
  return std::pair{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> make_event() { return own(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event"); }

void raise_event(const Fd& event) { eventfd_write(event.get(), 1); }

void clear_event(const Fd& event) {
  eventfd_t count = 0;
  eventfd_read(event.get(), &count);
}

Result<> set_nonblocking(int descriptor) {
  return check(fcntl(descriptor, F_SETFL, O_NONBLOCK), "make a descriptor non-blocking");
}

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;

bool is_sealed(const Fd& file) {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  return seals >= 0 && (seals & kSeals) == kSeals;
}

Result<Fd> make_sealed_file(const char* name, std::string_view content, bool executable) {
  // Linux 6.3 added these two flags, and older kernels refuse them.
  constexpr unsigned kNeverExecutable = 0x8;
  constexpr unsigned kExecutable = 0x10;
  constexpr unsigned kFlags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  int created = memfd_create(name, kFlags | (executable ? kExecutable : kNeverExecutable));
  if (created < 0 && errno == EINVAL) created = memfd_create(name, kFlags);
  Fd file = TRY(own(created, "create the memory file ", name));
  TRY(write_all(file.get(), content));
  TRY(check(fcntl(file.get(), F_ADD_SEALS, kSeals), "seal ", name));
  TRY(check(lseek(file.get(), 0, SEEK_SET), "rewind ", name));
  return file;
}

void occupy_standard_descriptors() {
  std::array<pollfd, 3> standard{{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}}};
  wait_for_any(standard, {});
  for (const pollfd& entry : standard) {
    if ((entry.revents & POLLNVAL) != 0 && open("/dev/null", O_RDWR) != entry.fd) _exit(125);
  }
}

bool wait_for_any(std::span<pollfd> descriptors, Clock::time_point deadline) {
  while (true) {
    timespec timeout{};
    if (deadline != kNever) {
      const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
      timeout = {left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    }
    const int ready = ppoll(descriptors.data(), descriptors.size(),
                            deadline == kNever ? nullptr : &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool wait_readable(int descriptor, Clock::time_point deadline) {
  std::array descriptors{readable(descriptor)};
  return wait_for_any(descriptors, deadline);
}

}  // namespace sandboxd
