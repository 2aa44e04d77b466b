#pragma once

#include "base/fd.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {

// Relays data both ways until both directions have ended. `client` is the accepted socket.
[[nodiscard]] Relayed relay(const Relay& request, const Fd& client, const Fd& server);

}  // namespace sandboxd
