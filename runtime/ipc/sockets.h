// All of these sockets are non-blocking.
#pragma once

#include "base/fd.h"
#include "policy/address.h"

namespace sandboxd {

Result<Fd> make_stream_socket(int family);
Result<Fd> listen_on(const Address& address, std::uint16_t port);
// For a socket that was made in another network namespace.
Result<> start_listening(const Fd& socket, const Address& address, std::uint16_t port);
// `cancellation` ends the wait when it becomes readable.
Result<> connect_to(const Fd& socket, const Address& address, std::uint16_t port,
                    Clock::time_point deadline, int cancellation = -1);

struct Endpoint {
  Address address;
  std::uint16_t port = 0;
};
// Returns the socket's local address. For an accepted socket, this is what the peer connected to.
Result<Endpoint> local_endpoint(const Fd& socket);
void tune_for_relaying(const Fd& socket);
// Makes close() send a reset, so that the peer cannot mistake a truncated stream for a complete
// one.
void reset_on_close(const Fd& socket);
[[nodiscard]] std::array<Address, 2> loopback_addresses();

}  // namespace sandboxd
