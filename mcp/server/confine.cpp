#include "mcp/server/confine.h"

#include "base/capabilities.h"
#include "base/landlock.h"
#include "policy/builtin.h"
#include "policy/filter.h"
#include "tools/cli/program.h"

namespace sandboxd::mcp {
namespace {

Result<> give_up_rights() {
  TRY(forbid_new_privileges());
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) {
    // It keeps no files of its own: all state is the daemon's.
    TRY(restrict_file_access({}));
  } else {
    print_note("this kernel has no Landlock, so seccomp alone keeps this process from files");
  }
  return confine_with_profile("front", builtin_front_profile());
}

}  // namespace

Result<> confine_front() { return in_context(give_up_rights(), "cannot confine itself"); }

}  // namespace sandboxd::mcp
