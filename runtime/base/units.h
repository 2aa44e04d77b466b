#pragma once

#include <chrono>
#include <cstdint>

#include "base/error.h"

namespace sandboxd {

using Clock = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

// "512M", "2 GB" and "2GiB" all count in powers of 1024. A bare number is bytes.
Result<std::uint64_t> parse_size(std::string_view text);
// "250ms", "30s", "5m", "24h", "7d". A bare number is seconds.
Result<Millis> parse_duration(std::string_view text);

[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_duration(Millis duration);

// As "2026-01-31T12:00:00Z".
[[nodiscard]] std::string format_time(std::int64_t unix_milliseconds);
// As "2026-01-31T12:00:00.000Z".
[[nodiscard]] std::string format_exact_time(std::int64_t unix_milliseconds);
// Parses format_time's format, a date alone, or a duration that counts back from now.
Result<std::int64_t> parse_time(const std::string& text);

[[nodiscard]] inline std::int64_t unix_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

[[nodiscard]] inline std::int64_t unix_milliseconds() {
  return std::chrono::floor<Millis>(std::chrono::system_clock::now()).time_since_epoch().count();
}

[[nodiscard]] inline double to_milliseconds(Clock::duration duration) {
  return static_cast<double>(std::chrono::round<std::chrono::microseconds>(duration).count()) / 1e3;
}

}  // namespace sandboxd
