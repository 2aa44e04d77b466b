#include "init/lasting_home.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/names.h"

namespace sandboxd {
namespace {

// What we make gets this modification time, and any change takes it away.
constexpr timespec kOurTime{.tv_sec = 1'000'000'000, .tv_nsec = 0};

// An empty file may be the mount point of an earlier sandbox.
bool may_replace(const Folder& parent, const std::string& name) {
  const auto status = parent.status(name);
  return !status || (!S_ISDIR(status->st_mode) &&
                     (status->st_mtim.tv_sec == kOurTime.tv_sec || status->st_size == 0));
}

// Another sandbox may be reading the old one.
Result<> put_in_place(const Folder& parent, const std::string& draft, const std::string& name) {
  const std::array times{kOurTime, kOurTime};
  utimensat(parent.get(), draft.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  if (renameat(parent.get(), draft.c_str(), parent.get(), name.c_str()) == 0) return {};
  const Failure failure = fail_errno("replace ", name);
  unlinkat(parent.get(), draft.c_str(), 0);
  return failure;
}

}  // namespace

Result<> refresh_file(const Folder& parent, const std::string& name, std::string_view content,
                      mode_t mode) {
  if (!may_replace(parent, name)) return {};
  const std::string draft = random_id(".draft");
  TRY(parent.write_new(draft, content, mode));
  return put_in_place(parent, draft, name);
}

Result<> refresh_link(const Folder& parent, const std::string& name, const std::string& leads_to) {
  if (!may_replace(parent, name)) return {};
  const std::string draft = random_id(".draft");
  TRY(check(symlinkat(leads_to.c_str(), parent.get(), draft.c_str()), "create the link"));
  return put_in_place(parent, draft, name);
}

Result<> clear_mount_point(const Folder& parent, const std::string& name, mode_t type) {
  const auto status = parent.status(name);
  if (!status || S_ISDIR(status->st_mode) == S_ISDIR(type)) return {};
  return check(
      renameat(parent.get(), name.c_str(), parent.get(), random_id(name + ".moved").c_str()),
      "move ", name, " aside");
}

}  // namespace sandboxd
