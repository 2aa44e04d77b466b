#pragma once

#include <poll.h>

#include <span>
#include <utility>

#include "base/error.h"
#include "base/units.h"

namespace sandboxd {

// The one type that owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int descriptor) : descriptor_(descriptor) {}
  Fd(Fd&& other) noexcept : descriptor_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int release() { return std::exchange(descriptor_, -1); }
  void reset(int descriptor = -1);
  // A path to the open file, for calls that do not accept a descriptor.
  [[nodiscard]] std::string proc_path() const { return cat("/proc/self/fd/", descriptor_); }

 private:
  int descriptor_ = -1;
};

// Owns the result of a call that returns a descriptor, or -1 with errno.
template <class... Pieces>
Result<Fd> own(long descriptor, const Pieces&... action) {
  if (descriptor < 0) return fail_errno(action...);
  return Fd(static_cast<int>(descriptor));
}

struct Pipe {
  Fd reader;
  Fd writer;
};

Result<Pipe> make_pipe();
Result<std::pair<Fd, Fd>> make_socket_pair();
Result<Fd> make_event();
void raise_event(const Fd& event);
void clear_event(const Fd& event);
Result<> set_nonblocking(int descriptor);
// An anonymous file with this content, which nobody can change.
Result<Fd> make_sealed_file(const char* name, std::string_view content, bool executable = false);
[[nodiscard]] bool is_sealed(const Fd& file);
// Opens /dev/null on descriptors 0, 1 and 2 if they are closed, so that no later file gets those
// numbers.
void occupy_standard_descriptors();

inline constexpr Clock::time_point kNever = Clock::time_point::max();

[[nodiscard]] inline pollfd readable(int descriptor) { return {descriptor, POLLIN, 0}; }
[[nodiscard]] inline pollfd writable(int descriptor) { return {descriptor, POLLOUT, 0}; }
// Returns false if the deadline passes first. Negative descriptors are ignored.
bool wait_for_any(std::span<pollfd> descriptors, Clock::time_point deadline = kNever);
bool wait_readable(int descriptor, Clock::time_point deadline = kNever);
[[nodiscard]] inline bool is_readable(int descriptor) { return wait_readable(descriptor, {}); }

}  // namespace sandboxd
