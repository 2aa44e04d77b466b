// Starting, using, stopping and removing a workspace's sandbox.
#pragma once

#include "sandbox/jobs/job_table.h"
#include "workspace/workspace.h"

namespace sandboxd {

struct Entering {
  const Caller& caller;
  // The client's, which keeps the workspace from going idle.
  const Lease& session;
  // A sandbox that was built for another caller will do, and so will one whose source is gone.
  bool joins_running = false;
  bool is_narrowed = false;
};
// Gives the sandbox for one command. It is started if need be, and shows the source as it is now.
Result<SandboxLease> enter_workspace(const LockedWorkspace& locked, const Entering& entering);
// For after a command, once its lease is released.
void leave_workspace(const LockedWorkspace& locked);

// For after enter_workspace. Null if the service does not run and the request cannot start it. A
// new one's job goes to `jobs`. With no caller, it starts on the terms that the sandbox runs on.
Result<std::shared_ptr<Service>> find_or_start_service(const LockedWorkspace& locked,
                                                       const CallRequest& request,
                                                       const Caller* caller, JobTable& jobs);

// Ends the workspace's processes, and keeps its files.
void stop_workspace(const LockedWorkspace& locked);
// Cleans up after a sandbox that was killed, unless an operation is in progress.
void stop_if_dead(Workspace& workspace);

enum class Idleness : std::uint8_t { no_commands, no_clients };
// When the workspace was last used, if it runs and is idle in that sense. It never waits.
[[nodiscard]] std::optional<Clock::time_point> idle_since(Workspace& workspace, Idleness sense);
// For a time that idle_since gave. It does nothing if a command has come since.
void stop_if_unused_since(Workspace& workspace, Clock::time_point time);

// Of those that run no command, stops the one that was used longest ago. False if there is none.
[[nodiscard]] bool stop_longest_idle(const Workspaces& workspaces);
// Ends all their processes within a second, whatever operation is in progress. Their services get a
// part of that time to save their state.
void kill_workspaces(const Workspaces& workspaces, const std::string& reason);

enum class Removal : std::uint8_t {
  always,
  if_expired,
  if_overdue,
  if_unused_since_first_run,
  if_applied
};
// Removes its files. The caller must then take it out of the table.
Result<> remove_workspace(const LockedWorkspace& locked, Removal when);

}  // namespace sandboxd
