#include "init/mounts.h"

#include <fcntl.h>

namespace sandboxd {

Result<Fd> new_file_system(const char* type, MountOptions options, unsigned attributes) {
  const Fd context = TRY(own(fsopen(type, FSOPEN_CLOEXEC), "create a ", type));
  for (const auto& [key, value] : options) {
    TRY(check(fsconfig(context.get(), FSCONFIG_SET_STRING, key, value.c_str(), 0), type, ' ', key));
  }
  TRY(check(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "create a ", type));
  return own(fsmount(context.get(), FSMOUNT_CLOEXEC, attributes), "mount a ", type);
}

Result<Fd> clone_mount(int source, const char* name) {
  constexpr unsigned kFlags =
      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW;
  return own(open_tree(source, name, kFlags), "bind");
}

Result<> restrict_mount(const Fd& mount, std::uint64_t attributes, bool recursive) {
  mount_attr change{.attr_set = attributes};
  return check(mount_setattr(mount.get(), "", AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0),
                             &change, sizeof change),
               "restrict the mount");
}

Result<> attach_mount(const Fd& mount, const Fd& target, const char* name) {
  return check(move_mount(mount.get(), "", target.get(), name,
                          MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
               "attach the mount");
}

}  // namespace sandboxd
