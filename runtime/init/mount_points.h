#pragma once

#include <map>
#include <vector>

#include "base/folder.h"

namespace sandboxd {

// The places in the new root where things are mounted. No link is followed on the way to one, and a
// link as its last name is covered. Folders stay open, so that most mounts cost no lookup.
class MountPoints {
 public:
  MountPoints() = default;
  explicit MountPoints(Folder root) { folders_["/"] = {std::move(root), true}; }

  [[nodiscard]] const Folder& root() const { return folders_.at("/").folder; }
  // A mount point may be created on this file system. Never name one of the host's.
  void allow_creating_on(dev_t device) { own_devices_.push_back(device); }

  [[nodiscard]] Result<Fd> open(const std::string& target) const;
  // Nothing if it does not exist.
  Result<std::optional<struct stat>> status(const std::string& target);
  // Each of these creates what is missing. `type` is that of the target.
  Result<Fd> open_for_mounting(const std::string& target, mode_t type);
  Result<> attach(const Fd& detached, const std::string& target, mode_t type);
  Result<> make_link(const std::string& target, const std::string& leads_to);

 private:
  struct Known {
    Folder folder;
    bool is_ours = false;
  };

  Result<const Known*> folder_at(const std::string& path, bool create);
  Result<const Known*> make_if_missing(const std::string& target, mode_t type);
  void forget_beneath(const std::string& target);

  std::map<std::string, Known> folders_;
  std::vector<dev_t> own_devices_;
};

}  // namespace sandboxd
