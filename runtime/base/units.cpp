#include "base/units.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sandboxd {
namespace {

struct Unit {
  std::string_view suffix;
  std::uint64_t scale;
};

constexpr std::array<Unit, 4> kSizeUnits{
    {{"T", 1024 * kGiB}, {"G", kGiB}, {"M", kMiB}, {"K", kKiB}}};
constexpr std::array<Unit, 5> kTimeUnits{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};

struct Quantity {
  std::optional<double> number;
  std::string suffix;
};

Quantity split_quantity(std::string_view text) {
  text = trim(text);
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  return {parse_number<double>(text.substr(0, end)), lowercase(trim(text.substr(end)))};
}

std::optional<std::uint64_t> size_scale(std::string_view suffix) {
  if (suffix.empty() || suffix == "b") return 1;
  const std::string_view rest = suffix.substr(1);
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  for (const Unit& unit : kSizeUnits) {
    if (lowercase(unit.suffix)[0] == suffix[0]) return unit.scale;
  }
  return std::nullopt;
}

}  // namespace

Result<std::uint64_t> parse_size(std::string_view text) {
  const auto [number, suffix] = split_quantity(text);
  const auto scale = size_scale(suffix);
  if (!number || !scale) {
    return invalid(cat("'", text, "' is not a size"), "write it like 512M or 2GiB");
  }
  const double bytes = *number * static_cast<double>(*scale);
  if (bytes > 0x1p50) return invalid(cat("'", text, "' is too large"), "the most is 1024T");
  return static_cast<std::uint64_t>(bytes);
}

Result<Millis> parse_duration(std::string_view text) {
  auto [number, suffix] = split_quantity(text);
  if (suffix.empty()) suffix = "s";
  if (suffix == "min") suffix = "m";
  const auto* unit = std::ranges::find(kTimeUnits, suffix, &Unit::suffix);
  if (!number || unit == kTimeUnits.end()) {
    return invalid(cat("'", text, "' is not a duration"), "write it like 30s, 5m or 30");
  }
  const double milliseconds = std::ceil(*number * static_cast<double>(unit->scale));
  if (milliseconds > 3650 * 86'400e3) {
    return invalid(cat("'", text, "' is too long"), "the most is 3650d");
  }
  return Millis(static_cast<Millis::rep>(milliseconds));
}

std::string format_size(std::uint64_t bytes) {
  for (const Unit& unit : kSizeUnits) {
    if (bytes < unit.scale) continue;
    const double tenths = static_cast<double>(bytes) / static_cast<double>(unit.scale) * 10;
    return cat(std::round(tenths) / 10, unit.suffix);
  }
  return cat(bytes, 'B');
}

std::string format_duration(Millis duration) {
  const auto milliseconds = static_cast<std::uint64_t>(duration.count());
  for (const Unit& unit : kTimeUnits) {
    if (milliseconds >= unit.scale && milliseconds % unit.scale == 0) {
      return cat(milliseconds / unit.scale, unit.suffix);
    }
  }
  return "0s";
}

}  // namespace sandboxd
