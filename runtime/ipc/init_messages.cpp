#include "ipc/init_messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(InitRequest);
INSTANTIATE_CODEC(InitReply);
INSTANTIATE_CODEC(ShepherdRequest);
INSTANTIATE_CODEC(ShepherdEvent);

}  // namespace sandboxd
