#pragma once

#include <cstdint>
#include <optional>

#include "base/text.h"

namespace sandboxd {

// The number on the line that starts with `key`, in files like /proc/PID/status and memory.stat.
[[nodiscard]] inline std::optional<std::uint64_t> number_after(std::string_view text,
                                                               std::string_view key) {
  std::size_t start = 0;
  if (!text.starts_with(key)) {
    start = text.find(cat('\n', key));
    if (start++ == std::string_view::npos) return std::nullopt;
  }
  const std::string_view rest = trim(text.substr(start + key.size(), 32));
  return parse_number<std::uint64_t>(rest.substr(0, rest.find_first_not_of("0123456789")));
}

}  // namespace sandboxd
