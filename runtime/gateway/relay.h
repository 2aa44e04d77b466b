#pragma once

#include "base/fd.h"
#include "wire/gateway_messages.h"

namespace sandboxd {

// Carries both directions until both have ended. `client` is the socket that was accepted.
[[nodiscard]] Relayed relay(const Relay& order, const Fd& client, const Fd& server);

}  // namespace sandboxd
