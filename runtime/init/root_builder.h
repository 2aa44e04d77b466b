#pragma once

#include "init/mount_points.h"
#include "ipc/init_config.h"

namespace sandboxd {

// Builds the sandbox's file system. One tmpfs holds the read-only root, the generated files and the
// private folders; everything else is mounted into it. An image, as the first mount, takes the
// place of that root. Call the three steps in order.
class RootBuilder {
 public:
  RootBuilder(const InitConfig& config, std::vector<Fd>& descriptors)
      : config_(config), descriptors_(descriptors) {}

  // Call this while init still has the daemon's ids, which may be needed to open these paths.
  Result<> open_sources();
  Result<> mount_all();
  // Pivots into the new root and detaches the host's.
  Result<> enter();

  [[nodiscard]] const Folder& memory_files() const { return store_; }
  // /proc/sys, from beneath the mount that makes it read-only.
  [[nodiscard]] const Folder& kernel_settings() const { return kernel_settings_; }
  [[nodiscard]] const std::vector<Fd>& kept_overlays() const { return kept_overlays_; }

 private:
  struct Sources {
    Fd source;
    Fd upper;
    Fd work;
    std::vector<Fd> lower;
  };

  Result<Sources> open_sources_of(const Mount& mount);
  Result<> make_store();
  Result<> mount_one(const Mount& mount, Sources& sources);
  Result<> mount_overlay(const Mount& mount, Sources& sources);
  Result<> mount_proc(const Mount& mount);
  Result<> mask(const std::string& target);
  Result<> attach(const Fd& detached, const std::string& target, mode_t type,
                  std::uint64_t attributes);
  Result<std::string> add_to_store(const Mount& mount);

  const InitConfig& config_;
  std::vector<Fd>& descriptors_;
  std::vector<Sources> sources_;
  Folder store_;
  Folder kernel_settings_;
  MountPoints points_;
  std::vector<Fd> kept_overlays_;
  int stored_ = 0;
  bool root_is_image_ = false;
};

}  // namespace sandboxd
