#include "daemon/dispatch.h"

#include "daemon/requests/handlers.h"
#include "ipc/daemon_socket.h"
#include "telemetry/log.h"

namespace sandboxd {

namespace {

Result<FileId> user_namespace_of(std::string_view process) {
  struct stat status{};
  TRY(check(stat(cat("/proc/", process, "/ns/user").c_str(), &status), "identify the client"));
  return id_of(status);
}

// Every sandbox has a user namespace of its own, and no workload can leave it.
Result<> check_peer(const Fd& socket) {
  static const Result<FileId> ours = user_namespace_of("self");
  const ucred peer = TRY(peer_of(socket));
  if (peer.uid == geteuid() && TRY(user_namespace_of(cat(peer.pid))) == TRY(ours)) return {};
  return fail(ErrorKind::security, "the daemon serves only its own user, from outside any sandbox",
              "in a container or another sandbox, set SANDBOX_HOME to get a daemon there");
}

Result<> dispatch(Connection& connection, Received<Request>& request) {
  TRY(connection.access.permit(request.message));
  return std::visit(
      [&]<class Body>(Body& body) -> Result<> {
        if constexpr (std::is_same_v<Body, CancelRequest> || std::is_same_v<Body, ForwardSignal>) {
          // The request that it was meant for ended just before it arrived.
          return {};
        } else if constexpr (std::is_same_v<Body, RunRequest>) {
          return serve(connection, body, std::move(request.descriptors));
        } else if constexpr (requires { serve(connection, body); }) {
          return serve(connection, body);
        } else {
          return connection.reply(TRY(handle(connection, body)));
        }
      },
      request.message);
}

void record_refusal(const Connection& connection, const Error& error) {
  if (error.kind == ErrorKind::security)
    connection.journal({.type = "security", .summary = error.message, .success = false});
}

Result<> serve_requests(Connection& connection) {
  TRY(check_peer(connection.socket));
  const timeval timeout{.tv_sec = kClientTimeout.count()};
  setsockopt(connection.socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  while (true) {
    std::array events{readable(connection.socket.get()),
                      readable(connection.daemon.scheduler.stopping.get())};
    wait_for_any(events);
    // A client that has hung up has told its user that the request failed, so it must not be
    // served.
    if (events[1].revents != 0 || (events[0].revents & POLLHUP) != 0) return {};
    // After a message that cannot be read, the framing is in doubt, so the connection is closed.
    Received<Request> request = TRY(connection.next_request());
    if (request.as<CancelRequest>() == nullptr && request.as<ForwardSignal>() == nullptr)
      connection.sender.begin_request();
    if (const auto served = dispatch(connection, request); !served) {
      connection.daemon.telemetry.counters.add("errors");
      record_refusal(connection, served.error());
      TRY(connection.reply(served.error()));
    }
  }
}

void serve_until_closed(Daemon& daemon, Fd socket) {
  Connection connection{daemon, std::move(socket)};
  const auto outcome = serve_requests(connection);
  if (outcome || outcome.error().kind == ErrorKind::disconnected) return;
  log_warning("refused a client: " + outcome.error().message);
  record_refusal(connection, outcome.error());
  best_effort(connection.reply(outcome.error()));
}

}  // namespace

void serve_connection(Daemon& daemon, Fd socket) {
  serve_until_closed(daemon, std::move(socket));
  daemon.defaults.on_disconnect();
}

}  // namespace sandboxd
