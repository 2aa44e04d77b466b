#pragma once

#include <set>

#include "base/folder.h"
#include "policy/policy.h"

namespace sandboxd {

// The cgroup of one sandbox's workloads. Init stays outside it, out of the OOM killer's reach.
class Cgroup {
 public:
  struct Events {
    std::uint64_t oom_kills = 0;
    std::uint64_t refused_forks = 0;
  };

  static Result<Cgroup> create(const std::string& path);
  Cgroup(Cgroup&&) = default;
  Cgroup& operator=(Cgroup&&) = delete;
  ~Cgroup();

  // `disks` lists the "major:minor" devices that the I/O limit covers. Returns the names of the
  // limits that could not be enforced.
  Result<std::vector<std::string>> apply(const Limits& limits,
                                         const std::set<std::string>& controllers,
                                         const std::set<std::string>& disks) const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Folder& folder() const { return folder_; }
  // Freezing waits until every process has stopped.
  [[nodiscard]] Result<> set_frozen(bool frozen) const;

  [[nodiscard]] Events events() const;
  // Excludes the page cache, which the kernel reclaims as needed.
  [[nodiscard]] std::uint64_t resident_bytes() const;
  [[nodiscard]] std::uint64_t tasks() const;

 private:
  Cgroup(std::string path, Folder folder) : path_(std::move(path)), folder_(std::move(folder)) {}
  [[nodiscard]] Result<> set(const std::string& file, const std::string& value) const;

  std::string path_;
  Folder folder_;
};

// "major:minor" of the whole disk that holds this block device, or nothing if it is not one.
[[nodiscard]] std::optional<std::string> whole_disk_of(dev_t device);

}  // namespace sandboxd
