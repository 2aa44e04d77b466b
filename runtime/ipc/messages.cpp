#include "ipc/messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(Request);
INSTANTIATE_CODEC(Reply);

}  // namespace sandboxd
