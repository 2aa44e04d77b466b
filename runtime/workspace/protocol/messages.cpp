#include "workspace/protocol/messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(WorkerRequest);
INSTANTIATE_CODEC(WorkerReply);

}  // namespace sandboxd
