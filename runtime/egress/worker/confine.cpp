#include "egress/worker/confine.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/filter.h"

namespace sandboxd {

Result<> confine_gateway(const GatewaySetup& setup) {
  TRY(forbid_new_privileges());
  if (const auto id = setup.run_as) {
    TRY(check(setgroups(0, nullptr), "drop root's groups"));
    TRY(check(setresgid(*id, *id, *id), "set the group id"));
    TRY(check(setresuid(*id, *id, *id), "set the user id"));
  }
  prctl(PR_SET_DUMPABLE, 0);
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) TRY(restrict_file_access({}));
  return confine_with_profile("gateway", builtin_gateway_profile());
}

}  // namespace sandboxd
