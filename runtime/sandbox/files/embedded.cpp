#include "base/embed.h"
#include "base/programs.h"
#include "sandbox/files/program_stamp.h"

namespace sandboxd {

EMBED_FILE(files_program, "runtime/sandbox/files/sandbox-files")

}  // namespace sandboxd
