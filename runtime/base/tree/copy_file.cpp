#include "base/tree/copy_file.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

Result<> copy_range(const Fd& from, const Fd& to, off_t offset, off_t end) {
  while (offset < end) {
    off_t to_offset = offset;
    const auto size = static_cast<std::size_t>(end - offset);
    ssize_t copied = copy_file_range(from.get(), &offset, to.get(), &to_offset, size, 0);
    if (copied < 0 && (errno == EXDEV || errno == EINVAL || errno == EOPNOTSUPP)) {
      TRY(check(lseek(to.get(), offset, SEEK_SET), "seek"));
      copied = sendfile(to.get(), from.get(), &offset, size);
    }
    if (copied == 0) break;
    if (copied < 0 && errno != EINTR) return fail_errno("copy");
  }
  return {};
}

Result<> copy_regular_file(const Folder& from, const std::string& name, const Folder& to,
                           const std::string& new_name) {
  const Fd source = TRY(from.open_file(name, O_RDONLY | O_NONBLOCK));
  const struct stat status = TRY(stat_of(source.get()));
  if (!S_ISREG(status.st_mode))
    return fail(ErrorKind::conflict, name + " changed while it was copied");
  const Fd copy = TRY(to.open_file(new_name, O_WRONLY | O_CREAT | O_EXCL));
  TRY(in_context(copy_content(source, copy, status.st_size), name));
  return copy_mode_and_times(status, copy.get());
}

}  // namespace

Result<> copy_content(const Fd& from, const Fd& to, off_t size) {
  // copy_file_range can share blocks too, and a file this small is not worth searching for holes.
  if (size <= static_cast<off_t>(64 * kKiB)) return copy_range(from, to, 0, size);
  if (ioctl(to.get(), FICLONE, from.get()) == 0) return {};
  for (off_t data = 0; (data = lseek(from.get(), data, SEEK_DATA)) >= 0;) {
    const off_t hole = lseek(from.get(), data, SEEK_HOLE);
    TRY(check(hole, "seek"));
    TRY(copy_range(from, to, data, hole));
    data = hole;
  }
  if (errno != ENXIO) return fail_errno("seek");
  return check(ftruncate(to.get(), size), "set the size");
}

Result<> copy_entry(const Folder& from, const std::string& name, const struct stat& status,
                    const Folder& to, const std::string& new_name) {
  if (S_ISREG(status.st_mode)) return copy_regular_file(from, name, to, new_name);
  if (S_ISLNK(status.st_mode)) {
    TRY(check(symlinkat(TRY(from.read_link(name)).c_str(), to.get(), new_name.c_str()), "link ",
              name));
  } else if (S_ISFIFO(status.st_mode)) {
    TRY(check(mkfifoat(to.get(), new_name.c_str(), status.st_mode & 0777), "create ", name));
  } else {
    return {};
  }
  const std::array times{status.st_atim, status.st_mtim};
  return check(utimensat(to.get(), new_name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "date ",
               name);
}

Result<> copy_mode_and_times(const struct stat& status, int to) {
  const std::array times{status.st_atim, status.st_mtim};
  TRY(check(fchmod(to, status.st_mode & (S_ISDIR(status.st_mode) ? 03777 : 0777)), "set the mode"));
  return check(futimens(to, times.data()), "set the times");
}

bool is_local_file_system(const Folder& folder) {
  constexpr std::array<decltype(statfs::f_type), 5> kLocal{
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC};
  struct statfs file_system{};
  return fstatfs(folder.get(), &file_system) == 0 &&
         std::ranges::count(kLocal, file_system.f_type) > 0;
}

Result<Folder> mirror_folder(const Folder& original, const Folder& layer, const std::string& path) {
  if (auto folder = layer.open_folder(path); folder || path.empty()) return folder;
  const auto status =
      original.open_folder(parent_of(path)).value_or(Folder()).status(name_of(path));
  const mode_t mode = status && S_ISDIR(status->st_mode) ? status->st_mode & 0777 : 0755;
  TRY(TRY(mirror_folder(original, layer, parent_of(path)))
          .make_folder(name_of(path), mode | S_IRWXU));
  return layer.open_folder(path);
}

bool is_kernel_file_system(const Folder& folder) {
  struct statvfs space{};
  return fstatvfs(folder.get(), &space) == 0 && space.f_blocks == 0 && space.f_files == 0;
}

}  // namespace sandboxd
