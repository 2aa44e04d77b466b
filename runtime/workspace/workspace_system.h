#pragma once

#include "workspace/change_announcer.h"
#include "workspace/first_runs.h"
#include "workspace/follow/checkout_copies.h"
#include "workspace/follow/live_following.h"
#include "workspace/undoer.h"
#include "workspace/workspace_factory.h"

namespace sandboxd {

// The parts that make, keep and remove workspaces, wired together.
struct WorkspaceSystem {
  // `worker_lock` comes from WorkerLauncher::wait_for_old_workers.
  WorkspaceSystem(SandboxContext& sandboxes, Store& store, Fd worker_lock, const Config& config);

  WorkerLauncher workers;
  LayerResolver layers;
  CheckoutCopies checkouts;
  SpecBuilder specs;
  WorkspaceContext context;
  WorkspaceTable table;
  Clones clones;
  Collector collector;
  WorkspaceFactory factory;
  FirstRuns first_runs;
  ChangeAnnouncer changes;
  LiveFollowing following;
  Undoer undoer;
};

}  // namespace sandboxd
