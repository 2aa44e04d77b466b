#include "ipc/file_messages.h"

#include "ipc/codec.h"

namespace sandboxd {

INSTANTIATE_RECORD_CODEC(FileRequest);
INSTANTIATE_RECORD_CODEC(FileReply);

}  // namespace sandboxd
