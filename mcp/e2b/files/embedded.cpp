#include "base/embed.h"
#include "base/programs.h"
#include "mcp/e2b/files/program_stamp.h"

namespace sandboxd {

EMBED_FILE(e2b_files_program, "mcp/e2b/files/sandbox-e2b-files")

}  // namespace sandboxd
