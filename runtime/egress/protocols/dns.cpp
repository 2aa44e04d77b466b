#include "egress/protocols/dns.h"

#include "base/byte_reader.h"

namespace sandboxd {
namespace {

constexpr std::uint32_t kTypeA = 1;
constexpr std::uint32_t kClassInternet = 1;
constexpr std::uint32_t kResponseOrOpcode = 0xf800;
// The flags QR (response), AA (authoritative), RD (recursion desired) and RA (recursion available).
constexpr std::uint32_t kResponseFlags = 0x8580;
constexpr std::uint32_t kNoSuchName = 3;
constexpr std::uint32_t kPointerToQuestion = 0xc00c;
constexpr std::uint32_t kSecondsToLive = 60;
constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestName = 254;

}  // namespace

std::optional<DnsQuery> DnsQuery::parse(std::string_view packet) {
  ByteReader reader(packet);
  reader.take(2);
  if ((reader.number(2) & kResponseOrOpcode) != 0 || reader.number(2) != 1) return std::nullopt;
  reader.take(6);
  DnsQuery query;
  bool has_dot = false;
  for (std::string_view label; !(label = reader.counted(1)).empty();) {
    if (label.size() > kLongestLabel || query.name.size() + label.size() >= kLongestName)
      return std::nullopt;
    has_dot = has_dot || label.contains('.');
    query.name.append(label) += '.';
  }
  if (has_dot) query.name.clear();
  const std::uint32_t type = reader.number(2);
  query.wants_address = reader.number(2) == kClassInternet && type == kTypeA;
  if (!reader.ok()) return std::nullopt;
  query.echo = packet.substr(0, packet.size() - reader.rest().size());
  return query;
}

std::string DnsQuery::response(std::optional<std::uint32_t> address) const {
  const bool has_answer = address && wants_address;
  std::string packet = echo.substr(0, 2);
  for (const std::uint32_t field :
       {kResponseFlags | (address ? 0 : kNoSuchName), 1U, has_answer ? 1U : 0U, 0U, 0U})
    packet += big_endian(field, 2);
  packet += echo.substr(kHeaderSize);
  if (!has_answer) return packet;
  for (const std::uint32_t field : {kPointerToQuestion, kTypeA, kClassInternet})
    packet += big_endian(field, 2);
  packet += big_endian(kSecondsToLive, 4);
  packet += big_endian(sizeof *address, 2);
  packet += big_endian(*address, sizeof *address);
  return packet;
}

}  // namespace sandboxd
