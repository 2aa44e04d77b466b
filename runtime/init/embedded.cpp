#include "base/embed.h"
#include "base/programs.h"
#include "init/program_stamp.h"

namespace sandboxd {

EMBED_FILE(init_program, "runtime/init/sandbox-init")

}  // namespace sandboxd
