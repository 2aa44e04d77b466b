#include "wire/gateway_messages.h"

#include "wire/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(GatewayOrder);
INSTANTIATE_CODEC(GatewayEvent);

}  // namespace sandboxd
