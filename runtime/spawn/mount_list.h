#pragma once

#include "spawn/host_files.h"
#include "wire/launch_plan.h"

namespace sandboxd {

// The mounts of a sandbox while they are planned. Of two with one target, the later is on top.
class MountList {
 public:
  explicit MountList(HostFiles& files) : files_(files) {}

  // A mount of the host's `source`, a real path, with its identity and mode as they are now.
  Result<Mount> host_mount(MountKind kind, const std::string& source, const std::string& target);
  void add(Mount mount) { mounts_.push_back(std::move(mount)); }
  [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }

  // The mount that shows the sandbox path `path`, if that mount shows files of the host.
  [[nodiscard]] const Mount* host_mount_at(const std::string& path) const;
  [[nodiscard]] const Mount* first_with_source_in(const std::string& folder) const;
  void remove_with_source_in(const std::string& folder);

  // Covers the sandbox path `path`, which `holder` shows.
  void mask(const std::string& path, const Mount& holder);
  // Covers a host path wherever it would show, unless it is itself the source of the mount.
  void mask_host_path(const std::string& path);

 private:
  void pin_parents(const std::string& path, const std::string& top);

  HostFiles& files_;
  std::vector<Mount> mounts_;
};

// Parents before children.
[[nodiscard]] std::vector<Mount> in_mount_order(std::vector<Mount> mounts);

}  // namespace sandboxd
