#pragma once

#include <map>
#include <vector>

#include "base/folder.h"

namespace sandboxd {

// Finds and creates mount points in the new root. Symlinks along the path are never followed, and a
// final symlink is mounted over. Folders stay open, so most mounts need no path lookup.
class MountPoints {
 public:
  MountPoints() = default;
  explicit MountPoints(Folder root) { folders_["/"] = {std::move(root), true}; }

  [[nodiscard]] const Folder& root() const { return folders_.at("/").folder; }
  // Allows creating mount points on this file system. Never pass a host file system.
  void allow_creating_on(dev_t device) { own_devices_.push_back(device); }

  // Allows that on the one mount of a lasting home, whose file system is the host's.
  Result<> allow_creating_in_home(const Fd& mount);

  [[nodiscard]] Result<Fd> open(const std::string& target) const;
  // Returns nullopt if `target` does not exist.
  Result<std::optional<struct stat>> status(const std::string& target);
  // These create `target` and its parents if they are missing. `type` is the target's file type.
  Result<Fd> open_for_mounting(const std::string& target, mode_t type);
  Result<> attach(const Fd& detached, const std::string& target, mode_t type);
  Result<> make_file(const std::string& target, std::string_view content, mode_t mode);
  Result<> make_link(const std::string& target, const std::string& leads_to);

 private:
  struct Known {
    Folder folder;
    bool is_ours = false;
    bool is_in_lasting_home = false;
  };

  Result<const Known*> folder_at(const std::string& path, bool create);
  Result<const Known*> make_if_missing(const std::string& target, mode_t type);
  void forget_beneath(const std::string& target);

  std::map<std::string, Known> folders_;
  std::vector<dev_t> own_devices_;
  std::optional<std::uint64_t> home_mount_;
};

}  // namespace sandboxd
