#pragma once

#include <map>
#include <memory>

#include "mcp/plans/locked_plan.h"
#include "mcp/tools/daemon_link.h"

namespace sandboxd::mcp {

// The plans that this server is executing. Each has a thread, since it may outlast any one call.
class PlanRuns {
 public:
  explicit PlanRuns(DaemonLink& link) : link_(link) {}

  [[nodiscard]] DaemonLink& link() const { return link_; }
  // Starts the plan that `take` returns, unless it is already running. Cancelling the call cancels
  // the plan.
  Result<ToolResult> execute(const Call& call, const std::string& plan_id, std::size_t parallel,
                             const std::function<Result<plans::LockedPlan>()>& take);
  // Returns the plan when it has stopped, or after `wait`.
  Result<ToolResult> follow(const Call& call, const std::string& plan_id, Millis wait);
  // Cancels the plan, and returns it once its running task has been rolled back.
  Result<ToolResult> cancel(const Call& call, const std::string& plan_id);

  Result<plans::PlanWithStatus> read(const Call& call, const std::string& plan_id);

 private:
  struct Run;

  std::shared_ptr<Run> find(const std::string& plan_id);
  Result<std::shared_ptr<Run>> start(plans::LockedPlan held, std::size_t parallel);
  static Result<> await(const Call& call, Run& run, Millis wait);
  Result<ToolResult> outcome_of(const Call& call, const std::string& plan_id);

  DaemonLink& link_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Run>> runs_;
};

// Describes the plan and the caller's next step. The result is never marked as an error.
[[nodiscard]] ToolResult plan_result(const plans::PlanWithStatus& seen);

}  // namespace sandboxd::mcp
