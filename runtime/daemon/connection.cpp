#include "daemon/connection.h"

#include <unistd.h>

#include "daemon/job_requests.h"
#include "daemon/log.h"
#include "daemon/run_request.h"
#include "policy/limit_settings.h"
#include "wire/daemon_socket.h"

namespace sandboxd {
namespace {

// How long a client may take to finish a message, or to read one.
constexpr std::chrono::seconds kPatience{10};

Result<FileId> user_namespace_of(std::string_view process) {
  struct stat status{};
  TRY(check(stat(cat("/proc/", process, "/ns/user").c_str(), &status), "identify the client"));
  return id_of(status);
}

// Every sandbox has a user namespace of its own, and none can leave it.
Result<> check_peer(const Fd& socket) {
  static const Result<FileId> ours = user_namespace_of("self");
  const ucred peer = TRY(peer_of(socket));
  if (peer.uid == geteuid() && TRY(user_namespace_of(cat(peer.pid))) == TRY(ours)) return {};
  return fail(ErrorKind::security, "the daemon serves only its own user, from outside any sandbox",
              "in a container or another sandbox, set SANDBOX_HOME to get a daemon there");
}

Result<Reply> handle(Connection& connection, NarrowRequest& request) {
  if (connection.access.ceiling)
    return fail(ErrorKind::security, "this connection is narrowed already");
  // First, so that a failure leaves the connection with nothing, not with everything.
  connection.access.ceiling.emplace();
  TRY(validate(request.caller.policy.limits));
  for (std::string& root : request.roots) root = TRY(in_context(real_path(root), "--root"));
  connection.access.presence = connection.daemon.activity.presence_of(request.session);
  connection.access.ceiling = std::move(request);
  return Done{};
}

Result<Reply> handle(Connection& connection, const StatusRequest& /*request*/) {
  return connection.daemon.status(connection.access);
}

Result<Reply> handle(Connection& connection, const DefaultWorkspaceRequest& request) {
  if (!connection.access.ceiling)
    return invalid("only a narrowed connection has a default workspace");
  return TRY(connection.daemon.workspaces.default_for(request, connection.access))->info();
}

Result<Reply> handle(Connection& connection, const StopWorkspaceRequest& request) {
  TRY(connection.daemon.workspaces.find(request.workspace_id, connection.access))->stop();
  return Done{};
}

Result<> dispatch(Connection& connection, Received<Request>& request) {
  return std::visit(
      [&]<class Body>(Body& body) -> Result<> {
        if constexpr (std::is_same_v<Body, CancelRequest> || std::is_same_v<Body, ForwardSignal>) {
          // It crossed with the end of the request that it was meant for.
          return {};
        } else if constexpr (std::is_same_v<Body, RunRequest>) {
          return serve_run(connection, body, std::move(request.descriptors));
        } else {
          return connection.reply(TRY(handle(connection, body)));
        }
      },
      request.message);
}

Result<> serve_requests(Connection& connection) {
  TRY(check_peer(connection.socket));
  const timeval patience{.tv_sec = kPatience.count()};
  setsockopt(connection.socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  while (true) {
    std::array events{readable(connection.socket.get()),
                      readable(connection.daemon.host.stopping.get())};
    wait_for_any(events);
    if (events[1].revents != 0) return {};
    // After a message that cannot be read, the stream's framing is in doubt, so it is closed.
    Received<Request> request = TRY(connection.next_request());
    if (const auto served = dispatch(connection, request); !served) {
      connection.daemon.host.counters.add("errors");
      TRY(connection.reply(served.error()));
    }
  }
}

}  // namespace

Result<Received<Request>> Connection::next_request() const {
  return receive<Request>(socket, Clock::now() + kPatience);
}

void serve_connection(Daemon& daemon, Fd socket) {
  Connection connection{daemon, std::move(socket), {}};
  const auto outcome = serve_requests(connection);
  if (outcome || outcome.error().kind == ErrorKind::disconnected) return;
  log_warning("refused a client: " + outcome.error().message);
  best_effort(connection.reply(outcome.error()));
}

}  // namespace sandboxd
