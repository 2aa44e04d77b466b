#include "base/embed.h"
#include "base/programs.h"
#include "egress/worker/program_stamp.h"

namespace sandboxd {

EMBED_FILE(gateway_program, "runtime/egress/worker/sandbox-gateway")
EMBED_FILE(tls_program, "runtime/egress/worker/sandbox-tls")

}  // namespace sandboxd
