#include "base/embed.h"
#include "base/programs.h"
#include "workspace/worker/program_stamp.h"

namespace sandboxd {

EMBED_FILE(worker_program, "runtime/workspace/worker/sandbox-worker")

}  // namespace sandboxd
