#include "daemon/workspace_requests.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/files.h"
#include "daemon/audit.h"
#include "daemon/workspace_maker.h"

namespace sandboxd {
namespace {

// Any message from the client, or its leaving, cancels the work.
Observer observer_of(const Connection& connection) {
  return {connection.socket.get(),
          [&connection](const Notice& notice) { best_effort(connection.reply(notice)); }};
}

Result<std::shared_ptr<Workspace>> find(const Connection& connection, const std::string& id) {
  return connection.daemon.workspaces.find(id, connection.access);
}

void put_under_ceiling(const Connection& connection, Policy& policy) {
  if (connection.access.ceiling) policy = connection.access.ceiling->caller.policy;
}

std::vector<std::string> commands_running_in(Daemon& daemon, const std::string& id) {
  std::vector<std::string> commands;
  for (const auto& job : daemon.jobs.all()) {
    if (job->active() && job->workspace_id() == id)
      commands.push_back(cat(job->id(), ": ", job->state(nullptr).command));
  }
  for (const RunInfo& run : daemon.activity.runs()) {
    if (run.workspace_id == id) commands.push_back(run.command);
  }
  return commands;
}

}  // namespace

Result<Reply> handle(Connection& connection, const DefaultWorkspaceRequest& request) {
  if (!connection.access.ceiling)
    return invalid("only a narrowed connection has a default workspace");
  return TRY(connection.daemon.workspaces.default_for(request, connection.access))->info();
}

Result<Reply> handle(Connection& connection, CreateWorkspaceRequest& request) {
  put_under_ceiling(connection, request.policy);
  return TRY(create_workspace(connection.daemon.host, connection.daemon.workspaces, request,
                              connection.access, observer_of(connection)));
}

Result<Reply> handle(Connection& connection, const StopWorkspaceRequest& request) {
  TRY(find(connection, request.workspace_id))->stop();
  return Done{};
}

Result<Reply> handle(Connection& connection, const RemoveWorkspaceRequest& request) {
  const auto workspace = TRY(find(connection, request.workspace_id));
  if (connection.access.owner() != workspace->record().owner)
    workspace->journal({.type = "lifecycle", .summary = "to be removed"},
                       connection.access.owner());
  using enum Workspace::Removal;
  return TRY(connection.daemon.workspaces.remove(
      *workspace, request.only_if_unused ? if_unused_since_first_run : always));
}

Result<Reply> handle(Connection& connection, const CollectRequest& /*request*/) {
  if (connection.access.ceiling)
    return fail(ErrorKind::security, "a narrowed connection cannot collect workspaces");
  return connection.daemon.workspaces.collect(true);
}

Result<> serve_changes(Connection& connection, ChangesRequest& request) {
  put_under_ceiling(connection, request.policy);
  const auto workspace = TRY(find(connection, request.workspace_id));
  // A file, not a pipe, so that the workspace is not kept paused by a slow reader.
  const auto review_into = [&](const Fd& patch) -> Result<> {
    const int file = patch.get();
    return connection.reply(TRY(workspace->review(request, file, observer_of(connection))),
                            std::span(&file, patch ? 1 : 0));
  };
  if (!request.patch) return review_into({});
  const auto on_disk = open_file(connection.daemon.host.locations.state_folder, O_RDWR | O_TMPFILE);
  auto served = on_disk ? review_into(*on_disk) : fail(on_disk.error());
  const int problem = served ? 0 : served.error().error_number;
  if (problem != ENOSPC && problem != EDQUOT) return served;
  // The changes may be what has filled the disk.
  return review_into(TRY(own(memfd_create("patch", MFD_CLOEXEC), "make room for the patch")));
}

Result<Reply> handle(Connection& connection, ApplyRequest& request) {
  if (connection.access.ceiling && (request.force || request.include_protected)) {
    return fail(ErrorKind::security,
                "only sandbox-ctl can force an apply, or apply protected paths");
  }
  put_under_ceiling(connection, request.policy);
  const auto workspace = TRY(find(connection, request.workspace_id));
  const Result<Applied> applied = workspace->apply(request, observer_of(connection));
  for (Event& event : apply_events(request, applied)) {
    workspace->journal(std::move(event), connection.access.owner());
  }
  connection.daemon.host.journal.flush();
  return TRY(applied);
}

Result<Reply> handle(Connection& connection, const SnapshotRequest& request) {
  const auto workspace = TRY(find(connection, request.workspace_id));
  if (request.action == SnapshotAction::create)
    TRY(connection.daemon.workspaces.check_room(workspace->record().owner));
  const auto running = commands_running_in(connection.daemon, workspace->id());
  Snapshots snapshots = TRY(workspace->manage_snapshot(request, observer_of(connection)));
  if (request.action == SnapshotAction::restore) snapshots.stopped = running;
  if (request.action != SnapshotAction::list) {
    constexpr std::array kDone{"created", "restored", "", "deleted"};
    workspace->journal(
        {.type = "snapshot",
         .summary = cat(kDone.at(std::to_underlying(request.action)), ' ', snapshots.name)},
        connection.access.owner());
  }
  return snapshots;
}

Result<Reply> handle(Connection& connection, const HistoryRequest& request) {
  const Access& access = connection.access;
  if (!request.workspace_id.empty()) TRY(check_name(request.workspace_id));
  // What the user ran outside any workspace is not a model's to read.
  return TRY(connection.daemon.host.journal.query(
      request, access.sees_all() ? "" : access.owner(),
      [&](const std::string& workspace_id, const std::string& source) {
        return !access.ceiling ||
               (!workspace_id.empty() && (source.empty() || access.may_read_source(source)));
      }));
}

}  // namespace sandboxd
