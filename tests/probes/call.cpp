// Makes one raw syscall, and prints "ok" or the name of its errno.
// Usage: call [--i386] NUMBER [ARGUMENT...]

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

int main(int count, char** words) {
  const bool as_i386 = count > 1 && std::string_view(words[1]) == "--i386";
  std::array<unsigned long, 7> values{};
  std::size_t given = 0;
  for (int index = as_i386 ? 2 : 1; index < count; ++index) {
    values.at(given++) = std::strtoul(words[index], nullptr, 0);
  }
  auto result = static_cast<long>(values[0]);
  if (as_i386) {
#ifdef __x86_64__
    asm volatile("int $0x80" : "+a"(result) : : "memory");
    errno = static_cast<int>(-result);
#endif
  } else {
    result = syscall(result, values[1], values[2], values[3], values[4], values[5], values[6]);
  }
  // The child of a clone that should have been denied.
  if (values[0] == SYS_clone && result == 0) _exit(0);
  std::puts(result < 0 ? strerrorname_np(errno) : "ok");
}
