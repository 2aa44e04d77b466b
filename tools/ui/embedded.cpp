#include "base/embed.h"
#include "base/programs.h"
#include "tools/ui/page_stamp.h"

namespace sandboxd {

EMBED_FILE(page_bundle, "tools/ui/page.bundle")

}  // namespace sandboxd
