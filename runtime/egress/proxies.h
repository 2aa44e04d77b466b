#pragma once

#include "egress/tls_tunnels.h"

namespace sandboxd {

// Asks the proxy at the other end of `connection` for a way to the host, whose name the proxy looks
// up. On port 80 an HTTP proxy is not asked for a tunnel, since many refuse that.
Result<Fd> open_through_proxy(Fd connection, const Proxy& proxy, const std::string& host,
                              std::uint16_t port, TlsTunnels& tunnels, int cancellation);

}  // namespace sandboxd
