#pragma once

#include "base/fd.h"

namespace sandboxd {

// Called by init. Sets up the calling thread's network and returns the sockets that the daemon
// serves.
//
// With `egress_ports`, the thread's current namespace becomes the gateway's, where every address is
// local, and the thread moves to a new namespace connected to it by a veth pair. The first socket
// is always the one for DNS. With egress, one that sees each attempt to connect follows, a listener
// for each port, and the spare sockets. Last come the listeners for `host_ports`, on the sandbox's
// own loopback.
Result<std::vector<Fd>> build_sandbox_network(std::span<const std::uint16_t> egress_ports,
                                              std::span<const std::uint16_t> host_ports,
                                              std::size_t spare_sockets);

// What the gateway's second socket receives: the start of an IP packet, through the TCP ports.
struct ConnectionAttempt {
  std::array<std::uint8_t, 16> start;
  std::uint32_t address;
  std::uint16_t source_port;
  std::uint16_t port;
};

}  // namespace sandboxd
