#include "daemon/requests/handlers.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const ReadClientFilesRequest& request) {
  ClientFiles found;
  for (const auto& workspace : connection.visible_workspaces()) {
    ClientFileStore& store = workspace->client_files();
    const auto add = [&](ClientFile file) {
      file.workspace_id = workspace->id();
      file.is_locked = connection.daemon.locks.is_locked(*workspace, file.id);
      found.files.push_back(std::move(file));
    };
    if (request.id.empty()) {
      std::ranges::for_each(store.list(), add);
    } else if (store.has(request.id)) {
      // A writer saves before it unlocks, so in this order an unlocked file is never an unfinished
      // one.
      const bool was_locked = connection.daemon.locks.is_locked(*workspace, request.id);
      add(TRY(store.read(request.id)));
      found.files.back().is_locked |= was_locked;
      break;
    }
  }
  return found;
}

Result<Reply> handle(Connection& connection, SaveClientFileRequest& request) {
  Daemon& daemon = connection.daemon;
  const auto workspace = TRY(connection.find_workspace(request.file.workspace_id));
  const WorkspaceState& state = workspace->state();
  if (!connection.locks.holds(*workspace, request.file.id))
    return fail(ErrorKind::conflict, "this connection does not hold that file's lock");
  if (!workspace->client_files().has(request.file.id))
    TRY(daemon.admission.check_room(state.owner()));
  TRY(workspace->client_files().save(request.file, request.is_new));

  for (JournalEntry& entry : request.journal_entries) {
    // A client cannot write an entry that passes for one of the daemon's own.
    entry.type = kClientEntryType;
    state.journal(std::move(entry), connection.access.owner());
  }
  daemon.store.journal.flush();
  if (!request.question.empty()) {
    daemon.telemetry.events.publish({.type = EventType::question,
                                     .origin = state.origin(),
                                     .kind = kClientEntryType,
                                     .text = request.question.substr(0, kLongestSummary),
                                     .subject_id = request.file.id});
  }
  return Done{};
}

Result<Reply> handle(Connection& connection, const LockRequest& request) {
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  if (!request.release) return TRY(connection.locks.acquire(workspace, request));
  connection.locks.release(*workspace, request.name);
  return LockState{};
}

}  // namespace sandboxd
