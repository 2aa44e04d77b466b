#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "base/folder.h"
#include "model/source_edit.h"

namespace sandboxd {

class Sandbox;

// Shows the host's edits to the programs that are running in a sandbox. An overlay caches what it
// has looked up, and a remount ends that. It does not help where a path is in use or in the upper
// layer, and it raises no inotify event. Such edits are set aside for a worker. Safe from any
// thread.
class RunningView {
 public:
  explicit RunningView(Sandbox& sandbox) : sandbox_(sandbox) {}

  // For a sandbox in which nothing runs, and which is new or about to be refreshed. `count` is a
  // SandboxSpec::edit_count. Returns whether any were skipped.
  bool skip_edits(std::uint64_t count);
  // Takes the edits since the last call, and remounts if need be. Returns whether there were any.
  bool show_edits();
  [[nodiscard]] bool needs_worker() const;
  std::vector<SourceEdit> take_for_worker();
  // The inodes of the project that have an inotify watch, as the sandbox sees them.
  [[nodiscard]] std::set<ino_t> watched_inodes(const Folder& project) const;
  // A remount would uncover a path that the policy hides, and that the host has made or replaced.
  [[nodiscard]] bool would_uncover_a_path() const;
  // Lets go of the overlay.
  void close();

 private:
  void show(const Folder& project, std::map<std::string, SourceEdit> edits, bool is_incomplete);
  void pin_watched_files(const Folder& project, const Folder& source, std::set<ino_t> watched);
  void warn_once(std::string text);

  Sandbox& sandbox_;
  mutable std::mutex mutex_;
  std::uint64_t cursor_ = 0;
  std::map<std::string, SourceEdit> for_worker_;
  // A watch on a file is reached only through the name under which the overlay has cached it. These
  // keep a remount from dropping that name. By inode, and empty for one that needs no pin.
  std::map<ino_t, Fd> pins_;
  std::set<std::string> warned_;
  // The host has made a path that a pattern hides, and that has no mask.
  bool has_new_match_ = false;
};

}  // namespace sandboxd
