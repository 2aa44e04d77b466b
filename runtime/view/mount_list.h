#pragma once

#include "host/host_files.h"
#include "ipc/init_config.h"

namespace sandboxd {

// Collects a sandbox's mounts while its view is computed. If two have the same target, the later
// one is on top.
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

  // Hides the sandbox path `path`, which is in the mount `holder`.
  void mask(const std::string& path, const Mount& holder);
  // Hides a host path wherever it would be visible, except in a mount whose source is that very
  // path.
  void mask_host_path(const std::string& path);

 private:
  void pin_parents(const std::string& path, const std::string& top);

  HostFiles& files_;
  std::vector<Mount> mounts_;
};

// The mount that is on top at the sandbox path `path`, or null if only the empty root is there.
[[nodiscard]] const Mount* mount_at(const std::vector<Mount>& mounts, const std::string& path);

// Parents before children.
[[nodiscard]] std::vector<Mount> in_mount_order(std::vector<Mount> mounts);

}  // namespace sandboxd
