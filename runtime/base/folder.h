#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "base/fd.h"

namespace sandboxd {

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  RECORD(FileId, device, inode)
};

[[nodiscard]] inline FileId id_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

[[nodiscard]] inline std::int64_t nanoseconds_of(const timespec& time) {
  // A file can have any timestamp, so clamp it to what fits in 64 bits of nanoseconds.
  constexpr time_t kFarthest = 9'000'000'000;
  return (std::clamp(time.tv_sec, -kFarthest, kFarthest) * 1'000'000'000) + time.tv_nsec;
}

// An open directory. Paths are relative to it, and neither follow a link nor leave it.
class Folder {
 public:
  Folder() = default;
  explicit Folder(Fd descriptor) : descriptor_(std::move(descriptor)) {}
  static Result<Folder> open(const std::string& path);
  // For a path that is already resolved. A symlink in it must have been added since, and is an
  // error.
  static Result<Folder> open_without_links(const std::string& path);
  // Creates the missing folders of an absolute path, with mode 0700.
  static Result<Folder> create(const std::string& path);

  [[nodiscard]] int get() const { return descriptor_.get(); }
  [[nodiscard]] const Fd& descriptor() const { return descriptor_; }
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

  [[nodiscard]] Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600) const;
  [[nodiscard]] Result<Folder> open_folder(const std::string& path) const;
  [[nodiscard]] Result<std::string> read(const std::string& path) const;
  [[nodiscard]] Result<> write_new(const std::string& path, std::string_view content,
                                   mode_t mode) const;
  [[nodiscard]] Result<std::vector<std::string>> names() const;
  // Like `names`, but treats an unreadable folder as empty.
  [[nodiscard]] std::vector<std::string> readable_names() const;
  [[nodiscard]] Result<std::vector<std::string>> sorted_names() const;
  struct Entry {
    std::string name;
    // The S_IFMT part of its mode, or 0 where the file system does not say.
    mode_t type = 0;
    ino_t inode = 0;
  };
  [[nodiscard]] Result<std::vector<Entry>> entries() const;

  // Follows no link, not even at the last name.
  [[nodiscard]] std::optional<struct stat> status_at(const std::string& path) const;

  // These take one name, not a path.
  [[nodiscard]] std::optional<struct stat> status(const std::string& name) const;
  [[nodiscard]] Result<std::string> read_link(const std::string& name) const;
  [[nodiscard]] Result<> make_folder(const std::string& name, mode_t mode) const;

  // Tells ext4 that this folder's subfolders are unrelated, so that it allocates them far apart.
  // Otherwise each inode allocation has to scan past all the recently deleted inodes.
  void spread_children() const;

 private:
  Fd descriptor_;
};

}  // namespace sandboxd
