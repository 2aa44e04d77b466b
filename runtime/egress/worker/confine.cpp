#include "egress/worker/confine.h"

#include <sys/prctl.h>

#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/filter.h"

namespace sandboxd {

Result<> confine_gateway(const GatewaySetup& setup) {
  TRY(forbid_new_privileges());
  if (setup.run_as) TRY(become_user(*setup.run_as));
  prctl(PR_SET_DUMPABLE, 0);
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) TRY(restrict_file_access({}));
  return confine_with_profile("gateway", builtin_gateway_profile());
}

}  // namespace sandboxd
