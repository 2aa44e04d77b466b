// The part of units.h that needs the C library's calendar, which the static programs do without.

#include <cstring>
#include <ctime>

#include "base/units.h"

namespace sandboxd {

// Formats by hand, because gmtime reads the time zone file and sandbox-mcp may not open files.
std::string format_time(std::int64_t unix_milliseconds) {
  const std::chrono::sys_time<Millis> time{Millis(unix_milliseconds)};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const auto two = [](long number) { return cat(number / 10, number % 10); };
  return cat(int{date.year()}, '-', two(unsigned{date.month()}), '-', two(unsigned{date.day()}),
             'T', two(clock.hours().count()), ':', two(clock.minutes().count()), ':',
             two(clock.seconds().count()), 'Z');
}

std::string format_exact_time(std::int64_t unix_milliseconds) {
  std::string text = format_time(unix_milliseconds);
  const std::int64_t fraction = ((unix_milliseconds % 1000) + 1000) % 1000;
  return text.insert(text.size() - 1, cat('.', cat(1000 + fraction).substr(1)));
}

Result<std::int64_t> parse_time(const std::string& text) {
  if (const auto ago = parse_duration(text)) return unix_milliseconds() - ago->count();
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d", &fields);
  if (rest != nullptr && (*rest == 'T' || *rest == ' '))
    rest = strptime(rest + 1, "%H:%M:%S", &fields);
  if (rest != nullptr && *rest == '.') rest += std::strspn(rest, ".0123456789");
  if (rest != nullptr && *rest != '\0') rest = strptime(rest, "%z", &fields);
  if (rest == nullptr || *rest != '\0') {
    return invalid(cat("'", text.substr(0, 40), "' is not a time"),
                   "write it like 2026-01-31T12:00:00Z, or like 2h for two hours ago");
  }
  const std::chrono::sys_days day =
      std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  const std::chrono::seconds clock((fields.tm_hour * 3600L) + (fields.tm_min * 60L) +
                                   fields.tm_sec - fields.tm_gmtoff);
  return Millis(day.time_since_epoch() + clock).count();
}

}  // namespace sandboxd
