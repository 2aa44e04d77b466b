#pragma once

#include <functional>

#include "base/fd.h"
#include "egress/tls_tunnels.h"
#include "policy/network.h"

namespace sandboxd {

// Connects to a host that the policy allows, directly or through the host's proxy. It blocks until
// then, or until `cancellation` is readable. A name with only private addresses gives
// ErrorKind::security.
Result<Fd> connect_upstream(const NetworkPolicy& policy, const std::string& host,
                            std::uint16_t port, TlsTunnels& tunnels, int cancellation);

// To whichever of the two loopback addresses listens. `make_socket`
// decides whose loopback it is. Only a full queue takes any time.
Result<Fd> connect_to_loopback(std::uint16_t port,
                               const std::function<Result<Fd>(int family)>& make_socket,
                               Clock::duration timeout, int cancellation);

}  // namespace sandboxd
