#include "daemon/connection.h"

#include <unistd.h>

#include "daemon/call_request.h"
#include "daemon/image_requests.h"
#include "daemon/job_requests.h"
#include "daemon/key_requests.h"
#include "daemon/log.h"
#include "daemon/plan_requests.h"
#include "daemon/run_request.h"
#include "daemon/workspace_requests.h"
#include "policy/limit_settings.h"
#include "wire/daemon_socket.h"

namespace sandboxd {
namespace {

// How long a client may take to finish a message, or to read one.
constexpr std::chrono::seconds kClientPatience{10};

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
  connection.access.ceiling.emplace().needs_key = true;
  TRY(validate(request.caller.policy.limits));
  for (std::string& root : request.roots) root = TRY(in_context(real_path(root), "--root"));
  // A relative path must stay hidden when a subfolder becomes a project of its own.
  std::vector<std::string>& hide = request.caller.policy.hide;
  for (const std::string& entry : std::vector(hide)) {
    for (const std::string& root : request.roots) {
      if (const std::string path = absolute_path(entry, root); path != entry && path_exists(path))
        hide.push_back(path);
    }
  }
  connection.access.presence = connection.daemon.activity.presence_of(request.session);
  connection.access.ceiling = std::move(request);
  return Done{};
}

Result<Reply> handle(Connection& connection, const StatusRequest& /*request*/) {
  return connection.daemon.status(connection.access);
}

Result<> dispatch(Connection& connection, Received<Request>& request) {
  TRY(connection.access.permit(request.message));
  return std::visit(
      [&]<class Body>(Body& body) -> Result<> {
        if constexpr (std::is_same_v<Body, CancelRequest> || std::is_same_v<Body, ForwardSignal>) {
          // It crossed with the end of the request that it was meant for.
          return {};
        } else if constexpr (std::is_same_v<Body, RunRequest>) {
          return serve_run(connection, body, std::move(request.descriptors));
        } else if constexpr (std::is_same_v<Body, ExecRequest>) {
          request.descriptors.resize(1);
          return connection.reply(TRY(handle(connection, body, std::move(request.descriptors[0]))));
        } else if constexpr (std::is_same_v<Body, ConnectRequest>) {
          const Fd socket = TRY(connect_to_job(connection, body));
          return connection.reply(Done{}, std::array{socket.get()});
        } else if constexpr (std::is_same_v<Body, ChangesRequest>) {
          return serve_changes(connection, body);
        } else {
          return connection.reply(TRY(handle(connection, body)));
        }
      },
      request.message);
}

void record_refusal(const Connection& connection, const Error& error) {
  if (error.kind != ErrorKind::security) return;
  connection.daemon.host.journal.record(
      connection.access.owner(), {.type = "security", .summary = error.message, .success = false});
}

Result<> serve_requests(Connection& connection) {
  TRY(check_peer(connection.socket));
  const timeval patience{.tv_sec = kClientPatience.count()};
  setsockopt(connection.socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  while (true) {
    std::array events{readable(connection.socket.get()),
                      readable(connection.daemon.host.stopping.get())};
    wait_for_any(events);
    // A client that has given up has told its user that the request failed.
    if (events[1].revents != 0 || (events[0].revents & POLLHUP) != 0) return {};
    // After a message that cannot be read, the stream's framing is in doubt, so it is closed.
    Received<Request> request = TRY(connection.next_request());
    if (request.as<CancelRequest>() == nullptr && request.as<ForwardSignal>() == nullptr)
      connection.sender.begin_request();
    if (const auto served = dispatch(connection, request); !served) {
      connection.daemon.host.counters.add("errors");
      record_refusal(connection, served.error());
      TRY(connection.reply(served.error()));
    }
  }
}

}  // namespace

Result<Received<Request>> Connection::next_request() const {
  return receive<Request>(socket, Clock::now() + kClientPatience);
}

void serve_connection(Daemon& daemon, Fd socket) {
  Connection connection{daemon, std::move(socket), {.presence = std::make_shared<Presence>()}};
  const auto outcome = serve_requests(connection);
  if (outcome || outcome.error().kind == ErrorKind::disconnected) return;
  log_warning("refused a client: " + outcome.error().message);
  record_refusal(connection, outcome.error());
  best_effort(connection.reply(outcome.error()));
}

}  // namespace sandboxd
