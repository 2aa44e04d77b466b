#include "init/root_builder.h"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "init/mounts.h"

namespace sandboxd {
namespace {

constexpr unsigned kNoSuidNoDev = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr unsigned kReadOnly = kNoSuidNoDev | MOUNT_ATTR_RDONLY;

// World-readable /proc entries that describe the host. Other such entries are readable only by the
// host's root.
constexpr std::array kMaskedInProc{"acpi",     "asound",    "cmdline", "config.gz", "interrupts",
                                   "kallsyms", "key-users", "keys",    "modules",   "scsi"};

// The daemon sends resolved paths, so a symlink here must have been added since.
Result<Fd> open_without_links(const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return own(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "open ", path);
}

}  // namespace

Result<> RootBuilder::open_sources() {
  TRY(check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private"));
  for (const Mount& entry : config_.mounts) {
    sources_.push_back(TRY(in_context(open_sources_of(entry), "mount ", entry.target)));
  }
  return {};
}

Result<RootBuilder::Sources> RootBuilder::open_sources_of(const Mount& mount) {
  Sources sources;
  if (mount.descriptor) {
    sources.source = std::move(descriptors_.at(*mount.descriptor));
  } else if (!mount.source.empty()) {
    sources.source = TRY(open_without_links(mount.source));
    if (id_of(TRY(stat_of(sources.source.get()))) != mount.source_id) {
      return fail(ErrorKind::conflict, mount.source + " was replaced meanwhile", "try again");
    }
    if (mount.kind != MountKind::overlay) sources.source = TRY(clone_mount(sources.source.get()));
  }
  if (mount.kind == MountKind::overlay) {
    sources.upper = TRY(open_without_links(mount.layers.upper));
    sources.work = TRY(open_without_links(mount.layers.work));
    for (const std::string& layer : mount.layers.lower) {
      sources.lower.push_back(TRY(open_without_links(layer)));
    }
  }
  return sources;
}

Result<> RootBuilder::make_store() {
  // An inode costs about a kilobyte of kernel memory, which the size does not count.
  const std::uint64_t inodes =
      std::max<std::uint64_t>(config_.memory_file_bytes / (4 * kKiB), 4096);
  const Fd store = TRY(new_file_system(
      "tmpfs",
      {{"mode", "755"}, {"size", cat(config_.memory_file_bytes)}, {"nr_inodes", cat(inodes)}},
      kNoSuidNoDev));
  // Any folder of the old root would do as the mount point. Covering it is harmless, because the
  // sources are already open.
  TRY(attach_mount(store, TRY(open_file("/dev", O_PATH))));
  store_ = TRY(Folder::open(store.proc_path()));

  TRY(store_.make_folder("root", 0755));
  TRY(store_.make_folder("empty-folder", 0555));
  TRY(store_.write_new("empty-file", "", 0444));
  Fd root = TRY(clone_mount(store_.get(), "root"));
  TRY(attach_mount(root, TRY(store_.open_file("root", O_PATH))));
  points_ = MountPoints(Folder(std::move(root)));
  points_.allow_creating_on(TRY(stat_of(store_.get())).st_dev);
  return {};
}

Result<> RootBuilder::mount_all() {
  TRY(make_store());
  for (std::size_t index = 0; index < config_.mounts.size(); ++index) {
    const Mount& entry = config_.mounts[index];
    TRY(in_context(mount_one(entry, sources_[index]), "mount ", entry.target));
  }
  sources_.clear();
  if (root_is_image_) return {};
  return restrict_mount(points_.root().descriptor(), kReadOnly, false);
}

Result<> RootBuilder::enter() {
  TRY(check(fchdir(points_.root().get()), "enter the new root"));
  TRY(check(syscall(SYS_pivot_root, ".", "."), "switch to the new root"));
  TRY(check(umount2(".", MNT_DETACH), "detach the host's root"));
  return check(chdir("/"), "enter the new root");
}

Result<> RootBuilder::mount_one(const Mount& mount, Sources& sources) {
  const unsigned access = mount.writable ? kNoSuidNoDev : kReadOnly;
  switch (mount.kind) {
    case MountKind::lasting_home:
      TRY(points_.allow_creating_in_home(sources.source));
      [[fallthrough]];
    case MountKind::bind: return attach(sources.source, mount.target, mount.mode, access);
    case MountKind::device:
      return attach(sources.source, mount.target, S_IFREG,
                    MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
    case MountKind::overlay: return mount_overlay(mount, sources);
    case MountKind::generated_file:
      // The root becomes read-only, so a file there needs no mount.
      if (mount.writable || (!root_is_image_ && parent_of(mount.target) == "/"))
        return points_.make_file(mount.target, mount.text, mount.mode & 0777);
      [[fallthrough]];
    case MountKind::private_folder: {
      const std::string name = TRY(add_to_store(mount));
      return attach(TRY(clone_mount(store_.get(), name.c_str())), mount.target, mount.mode, access);
    }
    case MountKind::link: return points_.make_link(mount.target, mount.text);
    case MountKind::mask: return mask(mount.target);
    case MountKind::pin:
      return attach(TRY(clone_mount(TRY(points_.open(mount.target)).get())), mount.target,
                    mount.mode, access);
    case MountKind::proc: return mount_proc(mount);
    case MountKind::ptys:
      return attach(
          TRY(new_file_system("devpts", {{"ptmxmode", "666"}, {"mode", "620"}, {"max", "256"}}, 0)),
          mount.target, S_IFDIR, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
  }
  return invalid("unknown kind of mount");
}

Result<> RootBuilder::mount_overlay(const Mount& mount, Sources& sources) {
  if (mount.descriptor) {
    // Before Linux 6.15, a layer must be attached in the namespace that uses it.
    const std::string name = TRY(add_to_store({.mode = S_IFDIR | 0700}));
    TRY(attach_mount(sources.source, TRY(store_.open_file(name, O_PATH))));
  }
  if (sources.source) sources.lower.push_back(std::move(sources.source));
  std::vector<std::string> lower;
  lower.reserve(sources.lower.size());
  for (const Fd& layer : sources.lower) lower.push_back(layer.proc_path());
  // Without `volatile`, unmounting syncs the whole file system that holds the upper layer.
  const std::string options =
      cat("userxattr,volatile,upperdir=", sources.upper.proc_path(),
          ",workdir=", sources.work.proc_path(), ",lowerdir=", join(lower, ":"));
  const bool is_image = mount.target == "/";
  if (is_image) TRY(store_.make_folder("image", 0755));
  const Fd target = TRY(is_image ? store_.open_file("image", O_PATH)
                                 : points_.open_for_mounting(mount.target, S_IFDIR));
  if (::mount("overlay", target.proc_path().c_str(), "overlay", MS_NOSUID | MS_NODEV,
              options.c_str()) < 0) {
    return fail(
        fail_errno("create the copy-on-write overlay")
            .error()
            .with_remedy("the state folder must be on a local file system such as ext4, xfs "
                         "or btrfs, not on NFS or another overlay: set SANDBOX_HOME"));
  }
  if (is_image) {
    root_is_image_ = true;
    points_ = MountPoints(TRY(store_.open_folder("image")));
    points_.allow_creating_on(TRY(stat_of(store_.get())).st_dev);
  }
  const Fd mounted = TRY(points_.open(mount.target));
  points_.allow_creating_on(TRY(stat_of(mounted.get())).st_dev);
  if (mount.is_refreshable()) {
    kept_overlays_.push_back(TRY(
        own(fspick(mounted.get(), "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH), "pick the overlay")));
  }
  return {};
}

Result<> RootBuilder::mount_proc(const Mount& mount) {
  const auto proc = new_file_system("proc", {}, kNoSuidNoDev | MOUNT_ATTR_NOEXEC);
  if (!proc) {
    return fail(proc.error().with_remedy(
        "a container that masks parts of /proc forbids a fresh one: start it with --security-opt "
        "systempaths=unconfined (Docker) or --security-opt unmask=ALL (Podman)"));
  }
  TRY(attach(*proc, mount.target, S_IFDIR, kNoSuidNoDev));
  kernel_settings_ =
      Folder(TRY(own(openat(proc->get(), "sys", O_PATH | O_CLOEXEC), "open /proc/sys")));
  TRY(attach(TRY(clone_mount(proc->get(), "sys")), join_path(mount.target, "sys"), S_IFDIR,
             kReadOnly));
  for (const char* name : kMaskedInProc) TRY(mask(join_path(mount.target, name)));
  return {};
}

Result<> RootBuilder::mask(const std::string& target) {
  const auto covered = TRY(points_.status(target));
  // There is nothing to hide: the workspace deleted the path, or this kernel does not have it.
  if (!covered) return {};
  return attach(
      TRY(clone_mount(store_.get(), S_ISDIR(covered->st_mode) ? "empty-folder" : "empty-file")),
      target, covered->st_mode, kReadOnly);
}

Result<> RootBuilder::attach(const Fd& detached, const std::string& target, mode_t type,
                             std::uint64_t attributes) {
  TRY(restrict_mount(detached, attributes));
  return points_.attach(detached, target, type);
}

Result<std::string> RootBuilder::add_to_store(const Mount& mount) {
  const bool is_temporary = mount.target == "/tmp" && !store_.status(kTemporaryFolder);
  std::string name = is_temporary ? kTemporaryFolder : cat(stored_++);
  const mode_t mode = mount.mode & 07777;
  TRY(S_ISDIR(mount.mode) ? store_.make_folder(name, mode)
                          : store_.write_new(name, mount.text, mode));
  return name;
}

}  // namespace sandboxd
