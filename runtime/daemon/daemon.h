#pragma once

#include "daemon/default_workspaces.h"
#include "daemon/heartbeat.h"
#include "daemon/housekeeping.h"
#include "daemon/sessions.h"
#include "daemon/tenancy/admission.h"
#include "sandbox/jobs/attached_runs.h"
#include "sandbox/pool.h"
#include "workspace/clients/approvals.h"
#include "workspace/clients/lock_table.h"
#include "workspace/workspace_system.h"

namespace sandboxd {

// Builds the daemon's parts, and gives each the few others that it uses. Only the server and the
// request handlers see the whole.
struct Daemon {
  // `worker_lock` comes from WorkerLauncher::wait_for_old_workers.
  Daemon(Config settings, Machine inspected, Fd stopping, Fd worker_lock);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  // Background tasks use the other members, so they must end first.
  ~Daemon() { scheduler.background.finish(); }

  // Reads the stored workspaces, and recovers what a killed daemon has left.
  Result<> load();
  // Ends all workloads and saves all state. Returns false if a thread is stuck.
  bool shut_down();

  const Config config;
  const Machine machine;
  Telemetry telemetry;
  Store store;
  Scheduler scheduler;

  SandboxContext sandboxes;
  Pool pool;
  JobTable jobs{scheduler.threads};
  WorkspaceSystem workspaces;

  KeyRing keys;
  Quotas quotas{keys, workspaces.table, store.bases};
  Admission admission;

  Sessions sessions;
  AttachedRuns attached_runs;
  DefaultWorkspaces defaults{workspaces.table, workspaces.factory, quotas};
  LockTable locks;
  Approvals approvals{telemetry.events};
  Heartbeat heartbeat;
  Housekeeping housekeeping;
  const Clock::time_point start = Clock::now();
};

}  // namespace sandboxd
