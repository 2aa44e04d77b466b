#pragma once

#include <sys/stat.h>

#include <map>
#include <set>

#include "base/fd.h"

namespace sandboxd {

// All access to host files while computing a sandbox's view goes through this class. Before each
// lookup it puts an inotify watch on every folder along the path, so one syscall tells whether any
// result may be stale. That saves about a hundred lookups per run. Only the entries of a folder
// that cannot be watched are looked up again. It does not detect mount changes, or edits that other
// machines make to a network file system.
class HostFiles {
 public:
  HostFiles();

  [[nodiscard]] bool exists(const std::string& path);
  Result<std::string> real_path(const std::string& path);
  // Like lstat: does not follow a final symlink.
  Result<struct stat> status(const std::string& path);
  Result<std::string> read(const std::string& path);
  // Sorted.
  [[nodiscard]] std::vector<std::string> names_in(const std::string& folder);
  // The paths that exist and fit a shell pattern, which starts at `folder`.
  [[nodiscard]] std::vector<std::string> matching(const std::string& folder,
                                                  std::string_view pattern);

  // True if every answer since the last `forget` still holds.
  [[nodiscard]] bool unchanged();
  // Some answer came from a file system on which inotify may miss a change.
  [[nodiscard]] bool may_miss_changes() const { return may_miss_changes_; }
  void forget();

 private:
  // An empty `name` watches every entry of the folder.
  void watch(const std::string& real_folder, const std::string& name);
  void watch_path(const std::string& path);

  Fd events_;
  std::map<std::string, int> watches_;
  std::map<int, std::set<std::string>> names_;
  // Each entry of a folder that has no watch, with its version at the first lookup.
  std::map<std::string, std::string> unwatched_;
  bool changed_ = false;
  bool may_miss_changes_ = false;
};

}  // namespace sandboxd
