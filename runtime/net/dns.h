#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sandboxd {

struct DnsQuery {
  // Empty if a label holds a dot, which no name in text can.
  std::string name;
  bool wants_address = false;
  // The header and the question, which a response repeats.
  std::string echo;

  // Nothing for what is not one plain question. Such a packet gets no response.
  static std::optional<DnsQuery> parse(std::string_view packet);
  // With no address, the name does not exist.
  [[nodiscard]] std::string response(std::optional<std::uint32_t> address) const;
};

}  // namespace sandboxd
