#include "base/names.h"

#include <sys/random.h>

#include <algorithm>
#include <cctype>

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

std::string random_id(std::string_view prefix) {
  std::uint32_t bits = 0;
  while (getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR) {
  }
  std::string id = cat(prefix, '-');
  for (int digit = 0; digit < 8; ++digit, bits >>= 4U) id += "0123456789abcdef"[bits & 15U];
  return id;
}

}  // namespace sandboxd
