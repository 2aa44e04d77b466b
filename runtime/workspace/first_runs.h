#pragma once

#include "workspace/collector.h"
#include "workspace/workspace_table.h"

// A first run is a command that runs in no workspace, and whose changes are to be kept. Most change
// nothing, so each becomes a workspace only when it is seen to have changes: at its end, when the
// workspaces are listed, or by the next daemon if this one is killed.

namespace sandboxd {

class FirstRuns {
 public:
  struct Run {
    std::shared_ptr<Sandbox> sandbox;
    WorkspaceRecord record;
    // Covers the two members below, and the place of the sandbox's layers.
    std::mutex mutex;
    std::shared_ptr<Workspace> workspace;
    bool has_ended = false;
    // It ignores its project's lasting workspace.
    bool is_fresh = false;
  };

  FirstRuns(const WorkspaceContext& context, WorkspaceTable& table, Collector& collector)
      : context_(context),
        store_(context.store),
        sandboxes_(context.sandboxes),
        table_(table),
        collector_(collector) {}

  // Keeps the runs that the last daemon left in its scratch folders, and removes all else there.
  Result<> recover();

  // For before the command starts. `source_time` is a file time from before that.
  Result<std::shared_ptr<Run>> begin(std::shared_ptr<Sandbox> sandbox, const RunRequest& request,
                                     const ProjectView& project, std::int64_t source_time);
  // Says in the report what was kept, or why that had to be put off. It calls `reply` once the
  // report is whole. Unmounting and syncing come after that, and before anyone else gets the
  // workspace.
  void end(Run& run, const Policy& policy, Report& report, const std::function<void()>& reply);

  // The run's workspace, which is made now if need be. Null once the run has ended.
  std::shared_ptr<Workspace> workspace_of(Run& run);
  // For a run whose changes are to be dropped: one that is never listed, and goes with its sandbox.
  [[nodiscard]] std::shared_ptr<Workspace> unlisted_workspace(
      const std::shared_ptr<Sandbox>& sandbox, const ProjectView& project,
      std::int64_t source_time) const;
  // What to try after a run in no workspace has failed. Empty if nothing suggests itself.
  [[nodiscard]] std::string hint_after_failure(const ProjectView& project) const;
  // Makes workspaces of the runs that have changed something so far.
  void list_those_with_changes();

 private:
  Result<> adopt(const std::string& scratch, const std::string& id);
  Result<> make_workspace(Run& run);
  // For a scratch folder whose sandbox is gone.
  void reclaim(const std::string& scratch);

  const WorkspaceContext& context_;
  Store& store_;
  SandboxContext& sandboxes_;
  WorkspaceTable& table_;
  Collector& collector_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Run>> runs_;
  // Scratch folders of which no workspace could be made yet, for want of room.
  std::vector<std::string> stranded_;
};

}  // namespace sandboxd
