#pragma once

#include "telemetry/event_bus.h"
#include "threads/threads.h"
#include "workspace/workspace.h"

namespace sandboxd {

// Publishes `files_changed` after commands. The search runs in the background, one at a time, and
// requests for the same workspace are merged, so subscribers cost a command nothing.
class ChangeAnnouncer {
 public:
  ChangeAnnouncer(Scheduler& scheduler, EventBus& events)
      : scheduler_(scheduler), events_(events) {}

  // `since` is a file time from before the command started. Safe from any thread.
  void after_command(const std::shared_ptr<Workspace>& workspace, std::int64_t since);

 private:
  struct Search {
    std::shared_ptr<Workspace> workspace;
    std::int64_t since = 0;
  };
  void run_next();

  Scheduler& scheduler_;
  EventBus& events_;
  std::mutex mutex_;
  std::deque<Search> waiting_;
  bool is_searching_ = false;
};

}  // namespace sandboxd
