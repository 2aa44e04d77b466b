#include "mcp/server/confine.h"

#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "cli/program.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/filter.h"

namespace sandboxd::mcp {
namespace {

Result<> drop_privileges() {
  TRY(forbid_new_privileges());
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) {
    // The server needs no file access, because the daemon holds all state.
    TRY(restrict_file_access({}));
  } else {
    print_note("this kernel has no Landlock, so seccomp alone keeps this process from files");
  }
  return confine_with_profile("front", builtin_front_profile());
}

}  // namespace

Result<> confine_front() { return in_context(drop_privileges(), "cannot confine itself"); }

}  // namespace sandboxd::mcp
