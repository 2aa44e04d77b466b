#include "ipc/gateway_messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(GatewayRequest);
INSTANTIATE_CODEC(GatewayEvent);

}  // namespace sandboxd
