#include "wire/messages.h"

#include "wire/codec.h"

namespace sandboxd {

INSTANTIATE_CODEC(Request);
INSTANTIATE_CODEC(Reply);

}  // namespace sandboxd
