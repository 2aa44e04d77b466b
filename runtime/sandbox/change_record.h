#pragma once

#include <deque>

#include "base/tree/changed_paths.h"
#include "sandbox/shared_inotify.h"

namespace sandboxd {

// What has changed in a tree that a workload writes to. It is fed by inotify, and lists only the
// folders that are new, so asking costs what has changed and not what is there. When it cannot
// know, it answers that everything may have changed. Safe from any thread.
class ChangeRecord {
 public:
  // How far one reader has read. A new one, or one from another record, has read nothing.
  struct Cursor {
    std::uint64_t position = 0;
  };

  struct Options {
    // It tells nothing of what is in a folder whose path this refuses.
    bool (*enters)(const std::string& path) = nullptr;
    // With more folders than this, it never knows.
    std::size_t most_folders = SIZE_MAX;
  };

  // With no `top`, it never knows.
  ChangeRecord(SharedInotify& inotify, Folder top, Options options)
      : inotify_(inotify), options_(options), top_(std::move(top)) {}
  ChangeRecord(SharedInotify& inotify, Folder top) : ChangeRecord(inotify, std::move(top), {}) {}
  ChangeRecord(const ChangeRecord&) = delete;
  ChangeRecord& operator=(const ChangeRecord&) = delete;
  ~ChangeRecord() { close(); }

  // It advances the cursor. A change that is made meanwhile is in the next answer.
  ChangedPaths since(Cursor& cursor);
  // From now on it never knows.
  void close();

 private:
  struct Change {
    std::uint64_t position = 0;
    std::string path;
    bool is_tree = false;
  };

  void catch_up();
  void start_afresh();
  [[nodiscard]] bool watch_tree(const Folder& folder, const std::string& path, int depth);
  void unwatch_tree(const std::string& path);
  void note_writer(const std::string& path, std::uint32_t mask);
  void check_open_files();
  void log(std::string path, bool is_tree);

  SharedInotify& inotify_;
  Options options_;
  std::mutex mutex_;
  Folder top_;
  SharedInotify::Inbox inbox_;
  std::map<int, std::string> paths_;
  std::map<std::string, int> watches_;
  // A write through a mapping raises no event until the file is closed. These are the ctimes of the
  // files that were written and not yet closed.
  std::map<std::string, std::int64_t> open_files_;
  std::deque<Change> log_;
  // The log has each change after this position.
  std::uint64_t start_ = 0;
  // After a failure, it waits this long before it lists the tree again.
  Clock::time_point next_start_;
};

}  // namespace sandboxd
