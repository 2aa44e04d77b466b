#pragma once

#include "daemon/first_runs.h"
#include "daemon/heartbeat.h"
#include "daemon/job_table.h"
#include "daemon/pool.h"
#include "daemon/workspace_table.h"

namespace sandboxd {

// Who is connected and what sandbox-run is running.
class Activity {
 public:
  std::shared_ptr<Presence> presence_of(const std::string& session);

  struct Run {
    RunInfo info;
    Clock::time_point start = Clock::now();
  };
  // It is listed for as long as the result is held.
  std::shared_ptr<Run> add_run(RunInfo info);
  std::vector<RunInfo> runs();

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Presence>> sessions_;
  std::vector<std::weak_ptr<Run>> runs_;
};

// All that a connection can reach.
struct Daemon {
  explicit Daemon(Host& shared)
      : host(shared),
        planner(shared),
        pool(shared),
        workspaces(shared, planner),
        first_runs(shared, workspaces),
        jobs(shared) {}

  Host& host;
  SandboxPlanner planner;
  Pool pool;
  WorkspaceTable workspaces;
  FirstRuns first_runs;
  JobTable jobs;
  Heartbeat heartbeat;
  Activity activity;
  Clock::time_point start = Clock::now();

  [[nodiscard]] Status status(const Access& access);
};

}  // namespace sandboxd
