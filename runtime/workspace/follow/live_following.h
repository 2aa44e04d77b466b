#pragma once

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
  struct Stop {
    std::shared_ptr<const Fd> event;
    void operator()(const Fd* raised) const { raise_event(*raised); }
  };
  using Following = std::unique_ptr<const Fd, Stop>;
  // It follows for as long as the result is held.
  [[nodiscard]] Following follow_single_use(std::shared_ptr<Sandbox> sandbox,
                                            GetWorkspace get_workspace);

 private:
  // Calls `take_turn` after each burst of edits, and twice a second, until it returns false or
  // `stop` is readable. `watcher_now` gives null when there is nothing to follow.
  void run(const std::function<std::shared_ptr<SourceWatcher>()>& watcher_now,
           const std::function<bool()>& take_turn, int stop) const;

  Scheduler& scheduler_;
};

}  // namespace sandboxd
