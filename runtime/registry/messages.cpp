#include "registry/messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(PullRequest);
INSTANTIATE_CODEC(PullReply);

}  // namespace sandboxd
