#include "egress/protocols/tls_hello.h"

#include "base/byte_reader.h"

namespace sandboxd {
namespace {

constexpr char kHandshakeRecord = 22;
constexpr std::uint32_t kClientHello = 1;
constexpr std::uint32_t kServerNameExtension = 0;
constexpr std::size_t kLargestStream = 65'536;
constexpr std::size_t kVersionAndRandom = 34;

Failure malformed_hello() { return invalid("it does not start with a well-formed TLS hello"); }

Result<std::string> name_in(std::string_view body) {
  ByteReader hello(body);
  hello.take(kVersionAndRandom);
  // Skip the session id, the cipher suites and the compression methods.
  for (const std::size_t size : {1U, 2U, 1U}) hello.counted(size);
  ByteReader extensions(hello.rest().empty() ? "" : hello.counted(2));
  std::optional<std::string_view> name;
  while (!extensions.rest().empty()) {
    const std::uint32_t type = extensions.number(2);
    ByteReader extension(extensions.counted(2));
    if (type != kServerNameExtension) continue;
    // Reject a hello with two names, because the server might use the one that was not checked.
    ByteReader names(extension.counted(2));
    if (name || names.number(1) != 0) return malformed_hello();
    name = names.counted(2);
    if (!names.ok() || !names.rest().empty() || !extension.rest().empty()) return malformed_hello();
  }
  if (!hello.ok() || !extensions.ok() || !hello.rest().empty()) return malformed_hello();
  return std::string(name.value_or(""));
}

}  // namespace

Result<std::optional<std::string>> read_server_name(std::string_view stream) {
  // A hello may be split over any number of records.
  std::string handshake;
  for (ByteReader records(stream); !records.rest().empty();) {
    if (records.take(1)[0] != kHandshakeRecord) return malformed_hello();
    records.take(2);
    handshake += records.counted(2);
    ByteReader message(handshake);
    if (message.number(1) != kClientHello && message.ok()) return malformed_hello();
    if (const std::string_view body = message.counted(3); message.ok()) return TRY(name_in(body));
  }
  if (stream.size() >= kLargestStream) return malformed_hello();
  return std::nullopt;
}

}  // namespace sandboxd
