#include "daemon/connection.h"

namespace sandboxd {

Result<bool> Connection::stream(const Reply& message) const {
  std::array events{readable(socket.get()), readable(daemon.scheduler.stopping.get()),
                    writable(socket.get())};
  wait_for_any(events);
  if (events[0].revents != 0 || events[1].revents != 0) return false;
  TRY(reply(message));
  return true;
}

Result<Received<Request>> Connection::next_request() const {
  return receive<Request>(socket, Clock::now() + kClientTimeout);
}

Result<std::shared_ptr<Workspace>> Connection::find_workspace(const std::string& id) const {
  TRY(check_name(id));
  auto workspace = daemon.workspaces.table.find(id);
  if (workspace && access.may_use(*workspace->state().record())) return workspace;
  return fail(ErrorKind::not_found, cat("there is no workspace '", id, "'"),
              access.remedies().unknown_workspace);
}

Workspaces Connection::visible_workspaces() const {
  Workspaces list = daemon.workspaces.table.all();
  std::erase_if(
      list, [&](const auto& workspace) { return !access.may_use(*workspace->state().record()); });
  return list;
}

WorkerObserver Connection::observer() const {
  return {socket.get(), [this](const Notice& notice) { best_effort(reply(notice)); }};
}

}  // namespace sandboxd
