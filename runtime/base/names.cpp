#include "base/names.h"

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

namespace sandboxd {

Result<> check_name(std::string_view name, std::size_t longest) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const auto is_allowed = [&](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  if (!name.empty() && name.size() <= longest && is_alphanumeric(name[0]) &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return invalid(cat("'", name.substr(0, longest + 1), "' is not a valid name"),
                 cat("use up to ", longest,
                     " letters, digits, '-', '_' and '.', starting with a letter or digit"));
}

std::string random_hex(std::size_t bytes) {
  std::string hex;
  for (std::size_t count = 0; count < bytes;) {
    std::array<unsigned char, 32> bits{};
    const ssize_t got = getrandom(bits.data(), std::min(bits.size(), bytes - count), 0);
    // These bytes are used for secrets, so abort rather than continue without randomness.
    if (got < 0 && errno != EINTR) std::abort();
    for (ssize_t index = 0; index < got; ++index, ++count) {
      const unsigned byte = bits.at(static_cast<std::size_t>(index));
      hex += {"0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
    }
  }
  return hex;
}

std::string random_id(std::string_view prefix) { return cat(prefix, '-', random_hex(4)); }

bool is_random_id(std::string_view id, std::string_view prefix) {
  return id.starts_with(cat(prefix, '-')) && id.size() == prefix.size() + 9 &&
         id.find_first_not_of("0123456789abcdef", prefix.size() + 1) == std::string_view::npos;
}

}  // namespace sandboxd
