#include "base/embed.h"
#include "base/programs.h"
#include "workspace/unpack/program_stamp.h"

namespace sandboxd {

EMBED_FILE(unpack_program, "runtime/workspace/unpack/sandbox-unpack")

}  // namespace sandboxd
