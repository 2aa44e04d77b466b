#pragma once

#include <memory>
#include <mutex>

#include "base/fd.h"

namespace sandboxd {

class MountTable {
 public:
  // From the text of /proc/PID/mountinfo.
  explicit MountTable(std::string_view mountinfo, std::uint64_t generation = 0);

  // Every path at which `path`, or a part of it, is mounted. `path` itself comes first.
  [[nodiscard]] std::vector<std::string> aliases_of(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> first_mount_beneath(const std::string& folder) const;
  // The device that the file system at `path` was mounted from.
  [[nodiscard]] std::string device_path_of(const std::string& path) const;
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  struct Entry {
    std::string device;
    std::string root;
    std::string point;
    std::string source;
  };

  [[nodiscard]] const Entry* mount_holding(const std::string& path) const;

  std::vector<Entry> entries_;
  std::uint64_t generation_;
};

// The daemon's own mount table, read again when the kernel reports a change.
class MountWatcher {
 public:
  Result<std::shared_ptr<const MountTable>> current();

 private:
  std::mutex mutex_;
  Fd mountinfo_;
  std::shared_ptr<const MountTable> table_;
  std::uint64_t generation_ = 0;
};

}  // namespace sandboxd
