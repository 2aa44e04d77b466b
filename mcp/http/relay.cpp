#include "mcp/http/relay.h"

#include <array>

namespace sandboxd::mcp {
namespace {

constexpr std::chrono::seconds kRelayWriteTimeout{120};
constexpr std::chrono::minutes kRelayIdleTimeout{10};

// Copies one chunk, or discards it if `to` is null. Returns false if `from` has ended or either
// stream has failed.
bool relay_chunk(ByteStream& from, ByteStream* to) {
  std::array<char, 16 * kKiB> piece;  // NOLINT(*-member-init): filled by the read
  const auto count = from.read_some(piece, {});
  if (!count) return count.error().kind == ErrorKind::timeout;
  return *count > 0 &&
         (to == nullptr || to->write({piece.data(), *count}, Clock::now() + kRelayWriteTimeout));
}

void relay_bytes(ByteStream& client, ByteStream& server, bool both_ways) {
  while (true) {
    std::array events{readable(server.socket()), readable(client.socket())};
    const bool has_buffered = server.has_buffered() || client.has_buffered();
    if (!has_buffered && !wait_for_any(events, Clock::now() + kRelayIdleTimeout)) return;
    if ((server.has_buffered() || events[0].revents != 0) && !relay_chunk(server, &client)) return;
    if ((client.has_buffered() || events[1].revents != 0) &&
        !relay_chunk(client, both_ways ? &server : nullptr))
      return;
  }
}

}  // namespace

void set_connection_close(HttpHeaders& headers) {
  headers.remove("connection");
  headers.remove("keep-alive");
  headers.add("Connection", "close");
}

Result<> relay_response(HttpExchange& exchange, HttpConnection& server, HttpResponse head) {
  HttpConnection& client = exchange.connection();
  const bool switched = head.status == 101;
  if (!switched) set_connection_close(head.headers);
  TRY(client.send_head_as_it_is(exchange.stamped(std::move(head))));
  const Clock::time_point deadline = Clock::now() + kRelayWriteTimeout;
  TRY(client.stream().write(server.take_unparsed(), deadline));
  if (switched) TRY(server.stream().write(client.take_unparsed(), deadline));
  relay_bytes(client.stream(), server.stream(), switched);
  return {};
}

}  // namespace sandboxd::mcp
