#include "base/process/landlock.h"

#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.h"

namespace sandboxd {
namespace {

// Landlock ABI versions 2, 3 and 5 each added one access right.
std::uint64_t rights_known_to(int version) {
  const unsigned count =
      13U + (version >= 2 ? 1 : 0) + (version >= 3 ? 1 : 0) + (version >= 5 ? 1 : 0);
  return (std::uint64_t{1} << count) - 1;
}

}  // namespace

int landlock_version() {
  return static_cast<int>(std::max(
      0L, syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION)));
}

Result<> restrict_file_access(std::span<const LandlockGrant> grants) {
  const landlock_ruleset_attr handled{.handled_access_fs = rights_known_to(landlock_version())};
  const Fd ruleset = TRY(own(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                             "create a Landlock ruleset"));
  constexpr std::uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  constexpr std::uint64_t kWithheld = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_BLOCK;
  for (const LandlockGrant& grant : grants) {
    landlock_path_beneath_attr rule{
        .allowed_access = grant.writable ? handled.handled_access_fs & ~kWithheld : kRead,
        .parent_fd = grant.folder};
    // A single file can be granted too, but not with the rights of a folder.
    if (struct stat status{}; fstat(grant.folder, &status) == 0 && S_ISREG(status.st_mode))
      rule.allowed_access &= LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;
    TRY(check(syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
              "add a Landlock rule"));
  }
  return check(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
}

}  // namespace sandboxd
