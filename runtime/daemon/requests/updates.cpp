#include "workspace/operations/updates.h"

#include "daemon/requests/handlers.h"
#include "telemetry/audit.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, RevertRequest& request) {
  connection.apply_ceiling(request.policy);
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  const Result<Updated> reverted = revert_in_workspace(workspace->lock(), request);
  workspace->state().journal(update_entry("file", "reverted", reverted), connection.access.owner());
  return TRY(reverted);
}

Result<Reply> handle(Connection& connection, MergeRequest& request) {
  connection.apply_ceiling(request.policy);
  const auto from = TRY(connection.find_workspace(request.from));
  const auto into = TRY(connection.find_workspace(request.into));
  TRY(connection.daemon.admission.check_room(into->state().owner()));
  const Result<Updated> merged = merge_workspaces(*from, *into, request);
  into->state().journal(update_entry("file", cat("merged from ", from->id(), ':'), merged),
                        connection.access.owner());
  return TRY(merged);
}

Result<Reply> handle(Connection& connection, const UndoRequest& request) {
  TRY(connection.access.check_not_narrowed("undo an apply"));
  const auto undone = connection.daemon.workspaces.undoer.undo(request, connection.observer());
  connection.daemon.store.journal.flush();
  return TRY(undone);
}

}  // namespace sandboxd
