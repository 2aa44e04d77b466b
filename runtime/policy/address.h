#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace sandboxd {

// An IP address. IPv4 is always stored in IPv4-mapped form, so each address has one representation.
class Address {
 public:
  // Follows inet_pton: no zone, and no short, octal or hexadecimal form of IPv4.
  static std::optional<Address> parse(std::string_view text);
  static std::optional<Address> of(const sockaddr* address);
  static Address from_v4(std::uint32_t number);

  [[nodiscard]] std::optional<std::uint32_t> as_v4() const;
  [[nodiscard]] bool is_loopback() const;
  // False for any address that may reach the host, its local network or a cloud metadata service.
  [[nodiscard]] bool is_public() const;
  [[nodiscard]] std::string text() const;

  struct WithPort {
    sockaddr_storage storage{};
    socklen_t size = 0;
    [[nodiscard]] const sockaddr* get() const {
      return reinterpret_cast<const sockaddr*>(&storage);
    }
  };
  [[nodiscard]] WithPort with_port(std::uint16_t port) const;
  [[nodiscard]] int family() const { return as_v4() ? AF_INET : AF_INET6; }

  // `prefix` must be an address, with at least this many bits.
  [[nodiscard]] bool is_in(std::string_view prefix, unsigned bits) const;

 private:
  [[nodiscard]] std::uint32_t number_at(std::size_t offset) const;

  std::array<std::uint8_t, 16> bytes_{};
};

}  // namespace sandboxd
