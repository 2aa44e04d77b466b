#pragma once

#include <stop_token>

#include "workspace/workspace.h"

namespace sandboxd {

// Lets running programs follow the host. A sandbox whose command has run for a moment gets a
// thread, which waits for the host's edits. Safe from any thread.
class LiveFollowing {
 public:
  explicit LiveFollowing(Scheduler& scheduler) : scheduler_(scheduler) {}

  // For after a command has entered the workspace. It follows until no command runs there.
  void follow(const std::shared_ptr<Workspace>& workspace);

  // A single-use sandbox needs a workspace only once it has changes, or a worker has to show it an
  // edit. This gives one, or null if it cannot.
  using GetWorkspace = std::function<std::shared_ptr<Workspace>()>;
  struct Following {
    std::stop_source stop;
    Following() = default;
    Following(Following&&) = default;
    Following& operator=(Following&&) = delete;
    ~Following() { stop.request_stop(); }
  };
  // It follows for as long as the result is held.
  [[nodiscard]] Following follow_single_use(std::shared_ptr<Sandbox> sandbox,
                                            GetWorkspace get_workspace);

  // For a daemon that is stopping.
  void stop_workspaces() { stop_.request_stop(); }

 private:
  Scheduler& scheduler_;
  std::stop_source stop_;
};

}  // namespace sandboxd
