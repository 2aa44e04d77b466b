#include "store/disk_reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/tree/remove_tree.h"

namespace sandboxd {
namespace {

// Several, since a disk can also run out of inodes.
constexpr std::uint64_t kReserveFiles = 48;
constexpr std::uint64_t kReserveFileSize = 8 * kKiB;

bool has_room(const std::string& folder, std::uint64_t files) {
  struct statvfs space{};
  if (statvfs(folder.c_str(), &space) < 0) return true;
  // btrfs counts no inodes.
  return space.f_bavail * space.f_frsize >= files * kReserveFileSize &&
         (space.f_files == 0 || space.f_favail >= files);
}

}  // namespace

void DiskReserve::refill() {
  const std::scoped_lock lock(mutex_);
  if (is_whole_) return;
  const Folder folder = Folder::create(path()).value_or(Folder());
  for (std::uint64_t number = 1; number <= kReserveFiles; ++number) {
    if (!has_room(state_folder_, number)) return;
    const auto file = folder.open_file(cat(number), O_WRONLY | O_CREAT);
    if (!file || posix_fallocate(file->get(), 0, kReserveFileSize) != 0) return;
  }
  is_whole_ = true;
}

void DiskReserve::release() {
  const std::scoped_lock lock(mutex_);
  is_whole_ = false;
  best_effort(remove_tree(path()));
}

bool DiskReserve::has_room_to_spare() const { return has_room(state_folder_, kReserveFiles / 4); }

void DiskReserve::release_if_disk_is_full() {
  if (!has_room(state_folder_, kReserveFiles)) release();
}

}  // namespace sandboxd
