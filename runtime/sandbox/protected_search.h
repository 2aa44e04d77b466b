#pragma once

#include "host/mount_table.h"
#include "host/protected_files.h"
#include "sandbox/change_record.h"

namespace sandboxd {

// The protected paths in one folder that workloads write to. After the first search, it looks only
// at what has changed. Safe from any thread.
class ProtectedSearch {
 public:
  ProtectedSearch(SharedInotify& inotify, std::string folder, bool has_mounts);

  ProtectedFiles find(std::vector<std::string> patterns, const GitUser& user);

 private:
  std::string folder_;
  ChangeRecord record_;
  std::mutex mutex_;
  ChangeRecord::Cursor cursor_;
  std::vector<std::string> patterns_;
  ProtectedFiles files_;
};

// Shares each search for as long as a sandbox or the pool has it. Safe from any thread.
class ProtectedSearches {
 public:
  explicit ProtectedSearches(SharedInotify& inotify) : inotify_(inotify) {}

  // A mount raises no event, so each generation of the mount table has its own.
  std::shared_ptr<ProtectedSearch> of(const std::string& folder, FileId id,
                                      const MountTable& mounts);

 private:
  SharedInotify& inotify_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<ProtectedSearch>> searches_;
};

}  // namespace sandboxd
