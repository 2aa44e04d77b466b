#pragma once

#include "daemon/access.h"
#include "daemon/sandbox.h"

namespace sandboxd {

// A workspace, and its sandbox while it has one.
class Workspace {
 public:
  Workspace(Host& host, SandboxPlanner& planner, const WorkspaceStore& store,
            WorkspaceRecord record)
      : host_(host), planner_(planner), store_(store), record_(std::move(record)) {}

  [[nodiscard]] const WorkspaceRecord& record() const { return record_; }
  [[nodiscard]] WorkspaceInfo info() const;
  [[nodiscard]] bool running() const { return running_; }

  // The sandbox, started if need be, and showing the source as it is now.
  Result<std::shared_ptr<Sandbox>> enter(const Caller& caller,
                                         const std::shared_ptr<Presence>& client);
  // Ends its processes. The files stay.
  void stop();
  // When it was last used, if it runs and nothing is using it. A connected client counts as a use
  // unless `despite_clients`; so does a job, with it.
  [[nodiscard]] std::optional<Clock::time_point> idle_since(bool despite_clients);

 private:
  [[nodiscard]] bool busy() const { return sandbox_.use_count() > 1; }
  [[nodiscard]] bool source_was_replaced() const;
  Result<> start(const Caller& caller);
  void stop_locked();

  Host& host_;
  SandboxPlanner& planner_;
  const WorkspaceStore& store_;
  WorkspaceRecord record_;

  std::atomic<bool> running_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<Sandbox> sandbox_;
  Policy policy_;
  std::vector<std::weak_ptr<Presence>> clients_;
  Clock::time_point last_used_ = Clock::now();
};

}  // namespace sandboxd
