#pragma once

#include "base/fd.h"

namespace sandboxd {

// Init's part: it gives the calling thread its network, and gives the sockets that the daemon
// serves.
//
// With `egress_ports`, the namespace that the thread is in becomes the gateway's, where every
// address is local, and the thread moves on to a new one that is joined to it. The first sockets
// are then the gateway's: DNS, one that sees each attempt to connect, and a listener for each port.
// The listeners for `host_ports` follow, on the sandbox's own loopback.
Result<std::vector<Fd>> build_sandbox_network(std::span<const std::uint16_t> egress_ports,
                                              std::span<const std::uint16_t> host_ports);

// What the second of the gateway's sockets gives: the start of an IP packet, up to the TCP ports.
struct ConnectionAttempt {
  std::array<std::uint8_t, 16> start;
  std::uint32_t address;
  std::uint16_t source_port;
  std::uint16_t port;
};

}  // namespace sandboxd
