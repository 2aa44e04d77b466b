#include "wire/init_messages.h"

#include "wire/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(InitRequest);
INSTANTIATE_CODEC(InitReply);
INSTANTIATE_CODEC(ShepherdRequest);
INSTANTIATE_CODEC(ShepherdEvent);

}  // namespace sandboxd
