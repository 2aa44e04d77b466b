#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/folder.h"

namespace sandboxd {

// One inotify instance for many readers, since a user may have as few as 128 instances. No thread
// waits on it: whoever asks for events sorts them for all. Safe from any thread.
class SharedInotify {
 public:
  struct Event {
    int watch = 0;
    std::uint32_t mask = 0;
    std::string name;
  };

  // One reader's watches and events. It must have no watch left when it is destroyed.
  class Inbox {
    friend class SharedInotify;
    std::vector<Event> events_;
    bool has_overflowed_ = false;
  };

  // Gives the same number for the same folder. Nothing if the budget is spent, or the folder is
  // unreadable or another reader's.
  std::optional<int> watch(Inbox& inbox, const Folder& folder, std::uint32_t mask);
  void unwatch(int watch);
  // Nothing if some events were lost.
  std::optional<std::vector<Event>> take(Inbox& inbox);

 private:
  void sort_events();

  std::mutex mutex_;
  Fd instance_;
  std::map<int, Inbox*> inboxes_;
  std::size_t removals_ = 0;
};

}  // namespace sandboxd
