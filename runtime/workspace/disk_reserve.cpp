#include "workspace/disk_reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/remove_tree.h"

namespace sandboxd {
namespace {

// Several, since a disk can also run out of inodes.
constexpr std::uint64_t kReserveFiles = 12;
constexpr std::uint64_t kReserveFileSize = 32 * kKiB;

bool has_room_for(const std::string& folder, std::uint64_t reserves) {
  struct statvfs space{};
  if (statvfs(folder.c_str(), &space) < 0) return true;
  const std::uint64_t files = reserves * kReserveFiles;
  // btrfs counts no inodes.
  return space.f_bavail * space.f_frsize >= files * kReserveFileSize &&
         (space.f_files == 0 || space.f_favail >= files);
}

}  // namespace

void DiskReserve::refill() {
  const std::scoped_lock lock(mutex_);
  if (path_exists(cat(path(), '/', kReserveFiles)) || !has_room_for(state_folder_, 3)) return;
  const Folder folder = Folder::create(path()).value_or(Folder());
  for (std::uint64_t number = 1; number <= kReserveFiles; ++number) {
    const auto file = folder.open_file(cat(number), O_WRONLY | O_CREAT);
    if (!file || posix_fallocate(file->get(), 0, kReserveFileSize) != 0) return;
  }
}

void DiskReserve::release() {
  const std::scoped_lock lock(mutex_);
  best_effort(remove_tree(path()));
}

void DiskReserve::release_if_disk_is_full() {
  if (!has_room_for(state_folder_, 1)) release();
}

}  // namespace sandboxd
