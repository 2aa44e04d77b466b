#include "init/mount_points.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "init/lasting_home.h"
#include "init/mounts.h"

namespace sandboxd {
namespace {

Failure not_ours_to_create(const std::string& target) {
  return invalid(target + " does not exist, and would have to be created on the host",
                 "create it first, or choose another target with PATH:/TARGET");
}

Result<Fd> open_beneath(const Folder& folder, const std::string& path, int flags) {
  auto found = folder.open_file(path, O_PATH | flags);
  if (found || found.error().error_number != ELOOP) return found;
  return fail(ErrorKind::security, "the path leads through a symbolic link",
              "name the real path, or another target with PATH:/TARGET");
}

Result<std::uint64_t> mount_id_of(int descriptor) {
  struct statx status{};
  TRY(check(statx(descriptor, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), "identify a mount"));
  return status.stx_mnt_id;
}

}  // namespace

Result<> MountPoints::allow_creating_in_home(const Fd& mount) {
  home_mount_ = TRY(mount_id_of(mount.get()));
  return {};
}

Result<Fd> MountPoints::open(const std::string& target) const {
  return open_beneath(root(), relative_to(target, "/"), O_NOFOLLOW);
}

Result<std::optional<struct stat>> MountPoints::status(const std::string& target) {
  const auto parent = folder_at(parent_of(target), false);
  if (!parent && parent.error().error_number != ENOENT) return fail(parent.error());
  if (!parent) return std::nullopt;
  struct stat found{};
  if (fstatat((*parent)->folder.get(), name_of(target).c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0)
    return found;
  if (errno == ENOENT) return std::nullopt;
  return fail_errno("look at ", target);
}

Result<Fd> MountPoints::open_for_mounting(const std::string& target, mode_t type) {
  auto found =
      open_beneath(TRY(make_if_missing(target, type))->folder, name_of(target), O_NOFOLLOW);
  if (!found && found.error().error_number == ENOENT) return not_ours_to_create(target);
  forget_beneath(target);
  return found;
}

Result<> MountPoints::attach(const Fd& detached, const std::string& target, mode_t type) {
  auto attached = attach_mount(detached, TRY(make_if_missing(target, type))->folder.descriptor(),
                               name_of(target).c_str());
  if (!attached && attached.error().error_number == ENOENT) return not_ours_to_create(target);
  forget_beneath(target);
  return attached;
}

Result<> MountPoints::make_file(const std::string& target, std::string_view content, mode_t mode) {
  const Known* parent = TRY(folder_at(parent_of(target), true));
  if (!parent->is_ours) return not_ours_to_create(target);
  if (parent->is_in_lasting_home)
    return refresh_file(parent->folder, name_of(target), content, mode);
  return parent->folder.write_new(name_of(target), content, mode);
}

Result<> MountPoints::make_link(const std::string& target, const std::string& leads_to) {
  const Known* parent = TRY(folder_at(parent_of(target), true));
  if (!parent->is_ours) return not_ours_to_create(target);
  if (parent->is_in_lasting_home) return refresh_link(parent->folder, name_of(target), leads_to);
  return check(symlinkat(leads_to.c_str(), parent->folder.get(), name_of(target).c_str()),
               "create the link");
}

Result<const MountPoints::Known*> MountPoints::folder_at(const std::string& path, bool create) {
  if (const auto found = folders_.find(path); found != folders_.end()) return &found->second;
  const Known* parent =
      TRY(create ? make_if_missing(path, S_IFDIR) : folder_at(parent_of(path), false));
  auto opened = open_beneath(parent->folder, name_of(path), 0);
  if (!opened && create && opened.error().error_number == ENOENT) return not_ours_to_create(path);
  Folder folder(TRY(std::move(opened)));
  const bool is_ours = std::ranges::count(own_devices_, TRY(stat_of(folder.get())).st_dev) > 0;
  const bool is_in_home = home_mount_ && TRY(mount_id_of(folder.get())) == home_mount_;
  // A workload may have taken its own permissions away.
  if (is_in_home && create)
    chmod(folder.descriptor().proc_path().c_str(), TRY(stat_of(folder.get())).st_mode | S_IRWXU);
  return &(folders_[path] = {std::move(folder), is_ours || is_in_home, is_in_home});
}

// Returns the parent folder of `target`.
Result<const MountPoints::Known*> MountPoints::make_if_missing(const std::string& target,
                                                               mode_t type) {
  const Known* parent = TRY(folder_at(parent_of(target), true));
  if (!parent->is_ours) return parent;
  const std::string name = name_of(target);
  if (parent->is_in_lasting_home) TRY(clear_mount_point(parent->folder, name, type));
  const int made = S_ISDIR(type) ? mkdirat(parent->folder.get(), name.c_str(), 0755)
                                 : mknodat(parent->folder.get(), name.c_str(), S_IFREG | 0644, 0);
  if (made < 0 && errno != EEXIST) return fail_errno("create ", target);
  return parent;
}

void MountPoints::forget_beneath(const std::string& target) {
  std::erase_if(folders_, [&](const auto& entry) { return is_within(entry.first, target); });
}

}  // namespace sandboxd
