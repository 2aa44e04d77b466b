#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/folder.h"
#include "host/identity.h"
#include "model/source_edit.h"

namespace sandboxd {

// An overlay cannot copy up a file whose owner or group does not exist in the sandbox. This finds
// such "foreign" files in a source folder, and then follows the folder with inotify, so that asking
// again costs only what has changed. That also tells when nothing has, and which edits running
// programs have yet to see.
class SourceWatcher {
 public:
  struct Findings {
    // Relative paths, of those that the user could change on the host.
    std::set<std::string> foreign;
    bool may_have_folders = true;
    // The caller should now call `advance` until it is done. Only one caller is told so.
    bool unfinished = false;
  };

  // `native` is the one owner that the sandbox knows. `skipped` holds relative paths.
  SourceWatcher(std::string path, UserIds native, std::vector<std::string> skipped)
      : path_(std::move(path)), native_(native), skipped_(std::move(skipped)) {}

  SourceWatcher(const SourceWatcher&) = delete;
  SourceWatcher& operator=(const SourceWatcher&) = delete;
  ~SourceWatcher();

  // Looks at a bounded number of entries, top down, unless some of them are foreign.
  Findings findings();
  // Carries on with a large folder. False when nothing is left.
  bool advance();
  // As of the last `findings`. It stays the same until something in the folder changes, and no
  // other watcher gives the same. There is none if a change could have gone unseen.
  [[nodiscard]] std::optional<std::uint64_t> generation();
  // The same, after reading the pending events.
  std::optional<std::uint64_t> current_generation();

  // A file time, as of the last `findings`, that is newer than each earlier change in the folder.
  // It is taken anew only after a change, since that can mean a wait.
  [[nodiscard]] std::int64_t time() const { return time_; }

  struct Edits {
    // In order, and none in .git.
    std::vector<SourceEdit> list;
    // Some were dropped, by the kernel or because the reader was far behind.
    bool is_incomplete = false;
  };
  // The number of edits so far, which is the cursor of a reader that has seen them all.
  [[nodiscard]] std::uint64_t edit_count() const { return edit_count_; }
  // Reads the pending events, and gives the edits from `cursor` on, which it advances.
  Edits edits_since(std::uint64_t& cursor);
  // Returns true once there are more than `count` edits, and false at the deadline or on `stop`.
  bool wait_for_edits(std::uint64_t count, const std::stop_token& stop, Clock::time_point deadline);
  // inotify's limit has left some folders without a watch.
  [[nodiscard]] bool lacks_watches() const { return lacks_watches_; }

 private:
  struct Listing {
    std::string folder;
    // Read when its turn comes.
    std::optional<std::vector<std::string>> names;
    // The folder has only now got its watch, so its files' times must tell what has changed.
    bool is_newly_watched = false;
  };

  // Gives the same number for as long as it is the same folder.
  [[nodiscard]] int watch(const Folder& folder) const;
  [[nodiscard]] std::optional<std::uint64_t> trusted_generation() const;
  void restart(const Folder& top);
  void read_events(const Folder& top);
  void work(const Folder& top, std::size_t budget);
  void start_listing(Listing& listing, const Folder& folder);
  void examine(const Folder& folder, const Listing& listing, const std::string& name);
  void catch_up();
  void log_edit(SourceEdit edit);
  void poll(std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
            Clock::time_point deadline);

  std::string path_;
  UserIds native_;
  std::vector<std::string> skipped_;
  std::mutex mutex_;
  bool started_ = false;
  bool advancing_ = false;
  Fd events_;
  std::map<int, std::string> watched_;
  // Some folders have no watch, so what is known of them ages.
  std::optional<Clock::time_point> stale_at_;
  std::deque<Listing> pending_;
  std::set<std::string> foreign_;
  int top_watch_ = -1;
  bool seen_folder_ = false;
  std::uint64_t generation_ = 0;
  std::atomic<std::int64_t> time_ = 0;
  std::optional<std::uint64_t> timed_generation_;
  // Some changes raise no event: another machine's, those through a hard link elsewhere, and those
  // in a folder that cannot be read.
  bool has_blind_spot_ = false;
  std::atomic<bool> lacks_watches_ = false;

  // The file time at which the walk began.
  std::int64_t walk_time_ = 0;
  // The latest of them.
  std::deque<SourceEdit> edits_;
  std::atomic<std::uint64_t> edit_count_ = 0;
  // Of the threads that wait for edits, one polls, and the others wait for that one.
  bool is_polled_ = false;
  Fd wake_poller_ = make_event().value_or(Fd());
  std::condition_variable_any poll_ended_;
};

}  // namespace sandboxd
