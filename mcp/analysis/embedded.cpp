#include "base/embed.h"
#include "base/programs.h"
#include "mcp/analysis/program_stamp.h"

namespace sandboxd {

EMBED_FILE(analyze_program, "mcp/analysis/sandbox-analyze")

}  // namespace sandboxd
