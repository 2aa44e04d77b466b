#include <sys/utsname.h>

#include "daemon/requests/handlers.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const StatusRequest& /*request*/) {
  Daemon& daemon = connection.daemon;
  const Result<CgroupTree>& cgroups = daemon.machine.cgroups;
  utsname kernel{};
  uname(&kernel);
  Status status{.pid = getpid(),
                .uptime_ms = to_milliseconds(Clock::now() - daemon.start),
                .kernel = kernel.release,
                .has_cgroup = cgroups.has_value(),
                .pooled = daemon.pool.size(),
                .counters = daemon.telemetry.counters.all()};
  if (!cgroups) status.cgroup_problem = cgroups.error();
  if (connection.access.key) status.key = connection.access.key->info;
  if (!connection.access.ceiling) status.runs = daemon.attached_runs.list();

  std::map<std::string, std::uint64_t> active_jobs;
  for (const auto& job : daemon.jobs.all())
    active_jobs[job->workspace_id()] += job->active() ? 1U : 0U;
  daemon.workspaces.first_runs.list_those_with_changes();
  for (const auto& workspace : connection.visible_workspaces()) {
    WorkspaceInfo& info = status.workspaces.emplace_back(workspace->info());
    info.jobs = active_jobs[workspace->id()];
    info.warnings = workspace->state().warnings();
    if (const auto sandbox = workspace->sandbox().sandbox)
      status.memory_bytes += sandbox->watchdog().exact_memory();
    for (const ClientFile& file : workspace->client_files().list()) {
      for (const std::string& tag : file.tags) ++status.client_files_by_tag[tag];
    }
  }
  return status;
}

Result<Reply> handle(Connection& connection, const LoadRequest& /*request*/) {
  WorkspaceTable& table = connection.daemon.workspaces.table;
  return Load{table.all().size(), table.running()};
}

Result<Reply> handle(Connection& connection, const HistoryRequest& request) {
  const Access& access = connection.access;
  if (!request.workspace_id.empty()) TRY(check_name(request.workspace_id));
  return TRY(connection.daemon.store.journal.query(
      request, access.sees_all() ? "" : access.owner(),
      [&](const std::string& workspace_id, const std::string& source) {
        return access.may_see_activity(workspace_id, source);
      }));
}

Result<Reply> handle(Connection& connection, const SubscribeRequest& request) {
  const Access& access = connection.access;
  const Scheduler& scheduler = connection.daemon.scheduler;
  if (!request.workspace_id.empty()) TRY(connection.find_workspace(request.workspace_id));
  const Lease page =
      request.is_page && !access.ceiling ? connection.daemon.approvals.open_page() : Lease();
  const auto subscription =
      TRY(connection.daemon.telemetry.events.subscribe([&](const EventOrigin& origin) {
        return (request.workspace_id.empty() || origin.workspace_id == request.workspace_id) &&
               access.may_see(origin);
      }));

  std::optional<Event> event = Event{.type = EventType::subscribed, .time = unix_milliseconds()};
  for (bool is_open = true; is_open; event = subscription->take()) {
    TRY(access.check_not_revoked());
    if (event) {
      // The ceiling may hide some of the paths that another caller's command has changed.
      if (access.ceiling) event->paths.clear();
      is_open = TRY(connection.stream(*event));
    } else {
      std::array events{readable(connection.socket.get()), readable(scheduler.stopping.get()),
                        readable(subscription->ready().get())};
      wait_for_any(events);
      is_open = events[0].revents == 0 && events[1].revents == 0;
    }
  }
  if (scheduler.is_stopping())
    return fail(ErrorKind::disconnected, "the daemon has stopped",
                "subscribe again, which starts it");
  return Done{};
}

}  // namespace sandboxd
