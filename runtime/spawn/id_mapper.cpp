#include "spawn/id_mapper.h"

#include <sys/mount.h>

#include "base/files.h"
#include "spawn/init_process.h"

namespace sandboxd {

Result<Fd> IdMapper::map(const Mount& mount) {
  Fd tree = TRY(own(
      open_tree(AT_FDCWD, mount.source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE),
      "bind ", mount.source));
  const struct stat status = TRY(stat_of(tree.get()));
  if (id_of(status) != mount.source_id) {
    return fail(ErrorKind::conflict, mount.source + " was replaced meanwhile", "try again");
  }
  const int mapping = TRY(namespace_for({status.st_uid, status.st_gid}));
  // Make the clone private. A clone of a shared mount is its peer, so whatever init mounts on it
  // would appear on the host.
  mount_attr change{.attr_set = MOUNT_ATTR_IDMAP,
                    .propagation = MS_PRIVATE,
                    .userns_fd = static_cast<std::uint64_t>(mapping)};
  TRY(check(mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change),
            "map the owner of ", mount.source));
  return tree;
}

Result<int> IdMapper::namespace_for(UserIds owner) {
  const std::scoped_lock lock(mutex_);
  Fd& mapping = namespaces_[owner];
  if (!mapping) {
    const InitProcess holder = TRY(InitProcess::start(0, {.inside = owner, .on_host = workload_}));
    mapping = TRY(open_file(cat("/proc/", holder.pid(), "/ns/user"), O_RDONLY));
  }
  return mapping.get();
}

}  // namespace sandboxd
