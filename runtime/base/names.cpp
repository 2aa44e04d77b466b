#include "base/names.h"

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <atomic>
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

namespace {

constexpr std::size_t kRandomDigits = 8;

std::atomic<std::array<char, 8>>& stored_node_tag() {
  static std::atomic<std::array<char, 8>> tag;
  return tag;
}

}  // namespace

bool is_random_id(std::string_view id, std::string_view prefix) {
  if (!id.starts_with(cat(prefix, '-'))) return false;
  id.remove_prefix(prefix.size() + 1);
  return (id.size() == kRandomDigits || id.size() == kNodeTagSize + kRandomDigits) &&
         id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string random_handle(std::string_view prefix) {
  return random_id(prefix).insert(prefix.size() + 1, own_node_tag());
}

std::string_view node_tag_in(std::string_view id) {
  for (const std::string_view prefix : {"ws", "job", "plan"}) {
    if (is_random_id(id, prefix))
      return id.substr(prefix.size() + 1, id.size() - prefix.size() - 1 - kRandomDigits);
  }
  return {};
}

std::string own_node_tag() { return stored_node_tag().load().data(); }

void set_own_node_tag(std::string_view tag) {
  std::array<char, 8> stored{};
  tag.copy(stored.data(), kNodeTagSize);
  stored_node_tag() = stored;
}

}  // namespace sandboxd
