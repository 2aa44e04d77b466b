#include "policy/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

namespace sandboxd {
namespace {

constexpr std::size_t kV4Offset = 12;
constexpr unsigned kV4Bits = 96;

struct Range {
  const char* prefix;
  unsigned bits;
};

// IANA's special-purpose registries, multicast, and Azure's platform address.
constexpr std::array kSpecialV4{
    Range{"0.0.0.0", 8},       Range{"10.0.0.0", 8},       Range{"100.64.0.0", 10},
    Range{"127.0.0.0", 8},     Range{"168.63.129.16", 32}, Range{"169.254.0.0", 16},
    Range{"172.16.0.0", 12},   Range{"192.0.0.0", 24},     Range{"192.0.2.0", 24},
    Range{"192.88.99.0", 24},  Range{"192.168.0.0", 16},   Range{"198.18.0.0", 15},
    Range{"198.51.100.0", 24}, Range{"203.0.113.0", 24},   Range{"224.0.0.0", 3}};
// The special ranges within 2000::/3. No address outside 2000::/3 is public.
constexpr std::array kSpecialV6{Range{"2001::", 23}, Range{"2001:db8::", 32}, Range{"2002::", 16},
                                Range{"3fff::", 20}};

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  const std::string terminated(text);
  if (text.contains('\0')) return std::nullopt;
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1)
    return from_v4(ntohl(v4.s_addr));
  if (Address v6; inet_pton(AF_INET6, terminated.c_str(), v6.bytes_.data()) == 1) return v6;
  return std::nullopt;
}

std::optional<Address> Address::of(const sockaddr* address) {
  if (address->sa_family == AF_INET)
    return from_v4(ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr));
  if (address->sa_family != AF_INET6) return std::nullopt;
  Address v6;
  std::memcpy(v6.bytes_.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
              v6.bytes_.size());
  return v6;
}

Address Address::from_v4(std::uint32_t number) {
  Address address;
  address.bytes_[kV4Offset - 2] = address.bytes_[kV4Offset - 1] = 0xff;
  const std::uint32_t in_order = htonl(number);
  std::memcpy(&address.bytes_[kV4Offset], &in_order, sizeof in_order);
  return address;
}

std::uint32_t Address::number_at(std::size_t offset) const {
  std::uint32_t in_order = 0;
  std::memcpy(&in_order, &bytes_.at(offset), sizeof in_order);
  return ntohl(in_order);
}

std::optional<std::uint32_t> Address::as_v4() const {
  if (number_at(0) != 0 || number_at(4) != 0 || number_at(8) != 0xffff) return std::nullopt;
  return number_at(kV4Offset);
}

bool Address::is_in(std::string_view prefix, unsigned bits) const {
  const Address start = parse(prefix).value();
  if (start.as_v4()) bits += kV4Bits;
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((bytes_.at(bit / 8) ^ start.bytes_.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool Address::is_loopback() const { return is_in("127.0.0.0", 8) || is_in("::1", 128); }

bool Address::is_public() const {
  const auto holds_this = [this](const Range& range) { return is_in(range.prefix, range.bits); };
  if (as_v4()) return std::ranges::none_of(kSpecialV4, holds_this);
  // A NAT64 address reaches the IPv4 address in its last 32 bits.
  if (is_in("64:ff9b::", kV4Bits)) return from_v4(number_at(kV4Offset)).is_public();
  return is_in("2000::", 3) && std::ranges::none_of(kSpecialV6, holds_this);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family(), &bytes_.at(as_v4() ? kV4Offset : 0), text.data(), text.size());
}

Address::WithPort Address::with_port(std::uint16_t port) const {
  WithPort place;
  if (const auto v4 = as_v4()) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(*v4)}};
    std::memcpy(&place.storage, &address, place.size = sizeof address);
  } else {
    sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&address.sin6_addr, bytes_.data(), bytes_.size());
    std::memcpy(&place.storage, &address, place.size = sizeof address);
  }
  return place;
}

}  // namespace sandboxd
