#include "wire/file_messages.h"

#include "wire/codec.h"

namespace sandboxd {

INSTANTIATE_RECORD_CODEC(FileRequest);
INSTANTIATE_RECORD_CODEC(FileReply);

}  // namespace sandboxd
