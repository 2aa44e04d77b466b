#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/folder.h"
#include "ipc/service_messages.h"
#include "sandbox/change_record.h"

namespace sandboxd {

struct ChangedFile {
  // As the sandbox sees it.
  std::string path;
  // Nothing was deleted meanwhile, so it is no other file under a new name.
  bool is_new = false;
  // Its ctime at the last scan, in nanoseconds.
  std::int64_t was_changed = 0;
  // It looks as it did, but was written so shortly before the last scan that it may not be.
  bool unsure = false;
  RECORD(ChangedFile, path, is_new, was_changed, unsure)
};

struct ChangedFiles {
  std::vector<ChangedFile> files;
  bool incomplete = false;
  RECORD(ChangedFiles, files, incomplete)
};

// Finds the files that a workspace makes or changes. It looks only at what the records of the upper
// layer and /tmp point to, and it opens no file. Safe from any thread.
class FileChanges {
 public:
  struct Places {
    Folder upper;
    std::shared_ptr<ChangeRecord> record;
    std::string project_path;
    Folder temporary;
    // The source, and any frozen copies of it.
    std::vector<std::string> originals;
  };

  FileChanges(Places places, const ServiceStart& rules, SharedInotify& inotify)
      : places_(std::move(places)),
        temporary_record_(inotify, places_.temporary.open_folder("").value_or(Folder())),
        unwatched_folders_(rules.unwatched_folders),
        unwatched_marks_(rules.unwatched_marks) {}

  // Since the last scan.
  ChangedFiles scan();
  // True for a file of the workspace's that the source does not have, under any name: once a file
  // of the source is deleted, any other may be all that is left of it.
  [[nodiscard]] bool is_addition(const std::string& path);

 private:
  struct Stamp {
    ino_t inode = 0;
    off_t size = 0;
    std::int64_t changed = 0;
    bool is_whiteout = false;
    bool operator==(const Stamp&) const = default;
  };
  using Listing = std::map<std::string, Stamp>;

  ChangedFiles scan_locked();
  ChangedPaths changed_in_project();
  ChangedFiles compare(const Listing& listing, bool lost_none);
  void remember(const Listing& listing, const std::set<std::string>& lost);
  void list(const Folder& folder, const std::string& path, const ChangedPaths& changed,
            Listing& listing, int depth);

  Places places_;
  ChangeRecord temporary_record_;
  ChangeRecord::Cursor upper_cursor_;
  ChangeRecord::Cursor temporary_cursor_;
  std::vector<std::string> unwatched_folders_;
  std::vector<std::string> unwatched_marks_;
  std::mutex mutex_;
  Listing last_;
  // The project's files that were reported last, by their relative paths.
  std::deque<std::string> recent_;
  std::size_t whiteouts_ = 0;
  // Some files are missing from that.
  bool is_partial_ = false;
  std::int64_t last_scan_ = 0;
  std::size_t entries_left_ = 0;
};

}  // namespace sandboxd
