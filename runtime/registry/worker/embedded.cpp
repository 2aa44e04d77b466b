#include "base/embed.h"
#include "base/programs.h"
#include "registry/worker/program_stamp.h"

namespace sandboxd {

EMBED_FILE(pull_program, "runtime/registry/worker/sandbox-pull")

}  // namespace sandboxd
