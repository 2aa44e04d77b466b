#include "limits/disk_growth.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/files.h"

namespace sandboxd {

DiskGrowth::DiskGrowth(const std::string& path) : folder_(open_file(path, O_PATH).value_or(Fd())) {
  struct statfs space{};
  is_prompt_ = fstatfs(folder_.get(), &space) == 0 &&
               (space.f_type == EXT4_SUPER_MAGIC || space.f_type == XFS_SUPER_MAGIC ||
                space.f_type == TMPFS_MAGIC);
}

std::uint64_t DiskGrowth::total() {
  // As measure_tree counts an empty file.
  constexpr std::uint64_t kBytesOfInode = 512;
  const std::scoped_lock lock(mutex_);
  struct statfs space{};
  if (fstatfs(folder_.get(), &space) < 0) return total_;
  const std::uint64_t now = (space.f_bfree * static_cast<std::uint64_t>(space.f_frsize)) +
                            (space.f_ffree * kBytesOfInode);
  total_ += free_ - std::min(free_, now);
  free_ = now;
  return total_;
}

}  // namespace sandboxd
