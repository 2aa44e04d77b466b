#pragma once

#include "ipc/gateway_messages.h"

namespace sandboxd {

// From here on, this process can use only the sockets that it is handed.
Result<> confine_gateway(const GatewaySetup& setup);

}  // namespace sandboxd
