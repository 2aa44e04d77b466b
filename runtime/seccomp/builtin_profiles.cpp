#include "seccomp/builtin_profiles.h"

#include "base/embed.h"
#include "seccomp/profiles_stamp.h"

namespace sandboxd {

EMBED_FILE(builtin_seccomp_profile, "policies/seccomp/default.json")
EMBED_FILE(builtin_front_profile, "policies/seccomp/front.json")
EMBED_FILE(builtin_worker_profile, "policies/seccomp/worker.json")
EMBED_FILE(builtin_gateway_profile, "policies/seccomp/gateway.json")
EMBED_FILE(builtin_pull_profile, "policies/seccomp/pull.json")

}  // namespace sandboxd
