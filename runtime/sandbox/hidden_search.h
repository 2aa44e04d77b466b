#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <set>

#include "host/mount_table.h"
#include "sandbox/change_record.h"
#include "view/view.h"

namespace sandboxd {

// Finds the paths that the patterns of a policy's `hide` match. After the first search of a folder,
// it looks only at what has changed there. Safe from any thread.
class HiddenSearches {
 public:
  explicit HiddenSearches(MountWatcher& mounts) : mounts_(mounts) {}

  // Absolute paths, in the project and wherever else a pattern with "**" reaches.
  std::vector<std::string> find(const Policy& policy, const ProjectView& project);

 private:
  struct Search {
    ChangeRecord::Cursor cursor;
    std::set<std::string> matches;
  };
  struct Tree {
    std::string key;
    std::unique_ptr<ChangeRecord> record;
    // By the patterns, and where they start.
    std::map<std::vector<std::string>, Search> searches;
  };

  // `folder` holds the files that the sandbox has at `shown_at`.
  const std::set<std::string>& search(const std::string& folder, const std::string& shown_at,
                                      const std::vector<std::string>& entries,
                                      const std::string& project);

  MountWatcher& mounts_;
  // Its own, since a folder can have only one reader in each.
  SharedInotify inotify_;
  std::mutex mutex_;
  // The most recently used is first.
  std::list<Tree> trees_;
};

}  // namespace sandboxd
