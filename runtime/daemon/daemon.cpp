#include "daemon/daemon.h"

#include "telemetry/log.h"

namespace sandboxd {

namespace {

void end_work_of(Daemon& daemon, const std::string& revoked_key) {
  Workspaces visited = daemon.workspaces.table.all();
  std::erase_if(visited, [&](const auto& workspace) {
    return !workspace->state().was_visited_by(revoked_key);
  });
  kill_workspaces(visited, cat("the key '", revoked_key, "' was revoked"));
  daemon.store.journal.record(kLocalOwner,
                              {.type = "security", .summary = "revoked the key " + revoked_key});
}

Journal::Listener journal_listener(EventBus& events) {
  const auto publish = [&events](const JournalEntry& entry) {
    if (!events.has_subscribers()) return;
    events.publish({.type = EventType::journal,
                    .origin = {entry.workspace_id, entry.owner, entry.source},
                    .kind = entry.type,
                    .text = entry.summary,
                    .success = entry.success});
  };
  return {.on_entry = publish, .on_write = log_if_failed};
}

}  // namespace

Daemon::Daemon(Config settings, Machine inspected, Fd stopping, Fd worker_lock)
    : config(std::move(settings)),
      machine(std::move(inspected)),
      store(machine.locations.state_folder, config, journal_listener(telemetry.events)),
      scheduler{.stopping = std::move(stopping)},
      sandboxes{machine,
                scheduler,
                telemetry,
                {machine.locations.state_folder + "/scratch", config.pool_size}},
      pool(sandboxes, config.pool_size),
      workspaces(sandboxes, store, std::move(worker_lock), config),
      keys(machine.locations.state_folder + "/keys.json",
           [this](const std::string& name) { end_work_of(*this, name); }),
      admission(workspaces.table, workspaces.collector, workspaces.following, quotas,
                config.max_live_workspaces),
      housekeeping(scheduler, workspaces.table, workspaces.collector, keys, quotas,
                   config.workspace_idle_timeout) {}

Result<> Daemon::load() {
  TRY(workspaces.table.load());
  TRY(workspaces.first_runs.recover());
  housekeeping.schedule();
  return {};
}

bool Daemon::shut_down() {
  std::vector<ServiceTable::Exits> exits;
  for (const auto& workspace : workspaces.table.all())
    exits.push_back(workspace->services().shut_down());
  for (const auto& services : exits) services.wait();

  raise_event(scheduler.stopping);
  workspaces.following.stop_workspaces();
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(15);
  scheduler.threads.wait_for_all(deadline);
  for (const auto& workspace : workspaces.table.all()) {
    const LockedWorkspace locked = workspace->lock();
    stop_workspace(locked);
    locked.state.save();
  }
  pool.drop_unused_since(kNever);
  workspaces.workers.spares().drop_unused_since(kNever);
  scheduler.background.finish();
  // Housekeeping may have started more threads.
  const bool clean = scheduler.threads.wait_for_all(deadline);
  store.journal.flush();
  store.workspaces.sync_and_unmark();
  return clean;
}

}  // namespace sandboxd
