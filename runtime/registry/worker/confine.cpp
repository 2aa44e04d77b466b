#include "registry/worker/confine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/files.h"
#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/filter.h"

namespace sandboxd {
namespace {

Result<> keep_only_resolver_files() {
  std::vector<Fd> files;
  std::vector<LandlockGrant> grants;
  // The C library loads the modules that nsswitch.conf names at the first lookup.
  for (const char* path :
       {"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf", "/etc/nsswitch.conf",
        "/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64"}) {
    if (auto file = open_file(path, O_RDONLY | O_NONBLOCK))
      grants.push_back({files.emplace_back(std::move(*file)).get()});
  }
  return restrict_file_access(grants);
}

}  // namespace

Result<> confine_pull(std::optional<std::uint32_t> run_as) {
  TRY(check(close_range(STDERR_FILENO + 1, ~0U, 0), "close inherited files"));
  // These may be the user's terminal.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    TRY(check(dup2(TRY(open_file("/dev/null", O_WRONLY)).get(), stream), "close the streams"));
  TRY(forbid_new_privileges());
  if (run_as) TRY(become_user(*run_as));
  prctl(PR_SET_DUMPABLE, 0);
  // This must follow the change of user, which clears it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) TRY(keep_only_resolver_files());
  return confine_with_profile("pull", builtin_pull_profile());
}

}  // namespace sandboxd
