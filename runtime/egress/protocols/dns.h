#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sandboxd {

struct DnsQuery {
  // Empty if a label contains a dot, because such a name has no text form.
  std::string name;
  bool wants_address = false;
  // The header and the question, which a response repeats.
  std::string echo;

  // Returns nullopt unless the packet is a standard query with one question. Other packets get no
  // response.
  static std::optional<DnsQuery> parse(std::string_view packet);
  // Without an `address`, the response is NXDOMAIN.
  [[nodiscard]] std::string response(std::optional<std::uint32_t> address) const;
};

}  // namespace sandboxd
