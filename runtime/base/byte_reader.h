#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxd {

// Reads big-endian fields. A read past the end returns zero or an empty string and makes `ok`
// false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    ok_ = ok_ && size <= rest_.size();
    const std::string_view taken = ok_ ? rest_.substr(0, size) : "";
    rest_.remove_prefix(ok_ ? size : rest_.size());
    return taken;
  }
  std::uint32_t number(std::size_t size) {
    std::uint32_t value = 0;
    for (const char byte : take(size)) value = (value << 8U) | static_cast<unsigned char>(byte);
    return value;
  }
  // Reads a length prefix of `size` bytes, then returns that many bytes.
  std::string_view counted(std::size_t size) { return take(number(size)); }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// The last `size` bytes of the number, with the highest first.
[[nodiscard]] inline std::string big_endian(std::uint64_t value, unsigned size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> (size * 8));
  return bytes;
}

}  // namespace sandboxd
