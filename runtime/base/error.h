// The error convention: a function that can fail returns Result<T>. The failure names its cause,
// callers add what they were doing with `while_doing`, and whoever knows a remedy attaches it.
#pragma once

#include <cerrno>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "base/record.h"
#include "base/text.h"

namespace sandboxd {

enum class ErrorKind : std::uint8_t {
  invalid_argument,
  not_found,
  conflict,
  security,
  resource_limit,
  file_system,
  sandbox_setup,
  execution,
  timeout,
  disconnected,
  last = disconnected,
};

struct Error {
  ErrorKind kind = ErrorKind::execution;
  std::string message;
  std::string remedy;
  int error_number = 0;
  RECORD(Error, kind, message, remedy, error_number)

  [[nodiscard]] Error while_doing(std::string_view context) const;
  [[nodiscard]] Error with_remedy(std::string text) const;
  [[nodiscard]] Error as(ErrorKind new_kind) const;
  // "message; remedy", safe to print on a terminal.
  [[nodiscard]] std::string describe() const;
};

// An error may repeat its input, which can be of any size. This cuts the middle out of a long text.
[[nodiscard]] std::string shortened(std::string text);

template <class T = void>
using Result = std::expected<T, Error>;
using Failure = std::unexpected<Error>;

[[nodiscard]] Failure fail(Error error);
[[nodiscard]] Failure fail(ErrorKind kind, std::string message, std::string remedy = {});
[[nodiscard]] Failure invalid(std::string message, std::string remedy = {});
[[nodiscard]] Failure fail_with_errno(int error_number, std::string_view action);

// Takes the message in pieces, so that errno is read before anything allocates.
template <class... Pieces>
[[nodiscard]] Failure fail_errno(const Pieces&... action) {
  const int error_number = errno;
  return fail_with_errno(error_number, cat(action...));
}

// For calls that return -1 and set errno.
template <class... Pieces>
[[nodiscard]] Result<> check(long status, const Pieces&... action) {
  if (status < 0) return fail_errno(action...);
  return {};
}

template <class T, class... Pieces>
[[nodiscard]] Result<T> in_context(Result<T> result, const Pieces&... context) {
  if (!result) return fail(result.error().while_doing(cat(context...)));
  return result;
}

// Ignores a failure that has no consequence, such as a failed send to a peer that has disconnected.
template <class T>
void best_effort(const T& /*outcome*/) {}

}  // namespace sandboxd

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                             \
  __extension__({                                                            \
    auto try_result = (__VA_ARGS__);                                         \
    if (!try_result) return ::sandboxd::fail(std::move(try_result).error()); \
    *std::move(try_result);                                                  \
  })
