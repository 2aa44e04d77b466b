#include <sys/mman.h>

#include "base/files.h"
#include "daemon/requests/handlers.h"
#include "telemetry/audit.h"
#include "workspace/operations/options.h"
#include "workspace/operations/review.h"
#include "workspace/operations/snapshots.h"

namespace sandboxd {

namespace {

std::vector<std::string> commands_running_in(const Daemon& daemon, const std::string& id) {
  std::vector<std::string> commands;
  for (const auto& job : daemon.jobs.all()) {
    if (job->active() && job->workspace_id() == id)
      commands.push_back(cat(job->id(), ": ", job->state().command));
  }
  for (const RunInfo& run : daemon.attached_runs.list()) {
    if (run.workspace_id == id) commands.push_back(run.command);
  }
  return commands;
}

}  // namespace

Result<Reply> handle(Connection& connection, const StopWorkspaceRequest& request) {
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  stop_workspace(workspace->lock());
  return Done{};
}

Result<Reply> handle(Connection& connection, const RemoveWorkspaceRequest& request) {
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  if (connection.access.owner() != workspace->state().owner())
    workspace->state().journal({.type = "lifecycle", .summary = "to be removed"},
                               connection.access.owner());
  return TRY(connection.daemon.workspaces.collector.remove(
      *workspace, request.only_if_unused ? Removal::if_unused_since_first_run : Removal::always));
}

Result<Reply> handle(Connection& connection, const CollectRequest& request) {
  TRY(connection.access.check_not_narrowed("collect workspaces"));
  Collector& collector = connection.daemon.workspaces.collector;
  return request.applied ? collector.collect_applied() : collector.collect(true);
}

Result<> serve(Connection& connection, ChangesRequest& request) {
  connection.apply_ceiling(request.policy);
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  if (connection.access.ceiling) request.view = {};
  if (request.only_counts) return connection.reply(TRY(workspace->count_changes(request.policy)));
  // The patch goes to a file and not a pipe, so that a slow reader cannot keep the workspace
  // paused.
  const auto review_into = [&](const Fd& patch) -> Result<> {
    const int file = patch.get();
    const Changes changes =
        TRY(review_workspace(workspace->lock(), request, file, connection.observer()));
    return connection.reply(changes, std::span(&file, patch ? 1 : 0));
  };
  if (!request.patch) return review_into({});
  const auto on_disk =
      open_file(connection.daemon.machine.locations.state_folder, O_RDWR | O_TMPFILE);
  auto served = on_disk ? review_into(*on_disk) : fail(on_disk.error());
  const int problem = served ? 0 : served.error().error_number;
  if (problem != ENOSPC && problem != EDQUOT) return served;
  // The changes may be what has filled the disk, so the patch must not depend on free space.
  return review_into(TRY(own(memfd_create("patch", MFD_CLOEXEC), "make room for the patch")));
}

Result<Reply> handle(Connection& connection, ApplyRequest& request) {
  if (connection.access.ceiling && (request.force || request.include_protected))
    return fail(ErrorKind::security,
                "only sandbox-ctl can force an apply, or apply protected paths");
  connection.apply_ceiling(request.policy);
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  const Result<Applied> applied =
      apply_workspace(workspace->lock(), request, connection.observer());
  for (JournalEntry& entry : apply_entries(request, applied))
    workspace->state().journal(std::move(entry), connection.access.owner());
  connection.daemon.store.journal.flush();
  // A call that is waiting for this learns of it, wherever the person has applied.
  if (applied && !connection.access.ceiling && !request.dry_run &&
      (applied->conflicts.empty() || request.force)) {
    Applied done = *applied;
    done.conflicts.clear();
    connection.daemon.approvals.decide(
        {workspace->id(), kApplyQuestion, {true, "", std::move(done)}});
  }
  return TRY(applied);
}

Result<Reply> handle(Connection& connection, const DescribeRequest& request) {
  const auto find = [&]() -> Result<Workspaces> {
    if (request.workspace_id.empty()) return connection.visible_workspaces();
    return Workspaces{TRY(connection.find_workspace(request.workspace_id))};
  };
  for (const auto& workspace : TRY(find()))
    connection.daemon.workspaces.collector.end_if_overdue(*workspace);
  Descriptions found;
  for (const auto& workspace : TRY(find())) {
    if (workspace->state().record()->options.home.empty()) continue;
    if (request.options && !request.workspace_id.empty())
      TRY(change_options(workspace->lock(), *request.options));
    const auto terms =
        request.starts ? TRY(connection.access.terms_in(*workspace->state().record())) : nullptr;
    if (terms)
      TRY(connection.daemon.admission.enter(workspace, *terms, connection.access, false))
          ->prepare_spare();
    found.all.emplace_back(describe_workspace(*workspace, request)).token =
        token_of(connection.access.key.get(), *workspace->state().record());
  }
  return found;
}

Result<Reply> handle(Connection& connection, const SnapshotRequest& request) {
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  const WorkspaceState& state = workspace->state();
  Snapshots snapshots;
  if (request.action == SnapshotAction::create)
    TRY(connection.daemon.admission.check_room(state.owner()));
  if (request.action == SnapshotAction::restore)
    snapshots.stopped = commands_running_in(connection.daemon, state.id());
  if (request.action != SnapshotAction::list) {
    snapshots.name = TRY(change_snapshots(workspace->lock(), request, connection.observer()));
    constexpr std::array kDone{"created", "restored", "", "deleted"};
    state.journal(
        {.type = "snapshot",
         .summary = cat(kDone.at(std::to_underlying(request.action)), ' ', snapshots.name)},
        connection.access.owner());
  }
  snapshots.all = state.folder().list_snapshots();
  return snapshots;
}

}  // namespace sandboxd
