#include "daemon/run_request.h"

#include "base/step_timer.h"
#include "daemon/log.h"

namespace sandboxd {
namespace {

// Building and tearing down wait this long after a run, while its client exits.
constexpr Millis kClientExit{2};
// A command that has run this long will not notice a build beside it.
constexpr Millis kLongRun{10};

Result<ProjectView> project_of(const RunRequest& request) {
  struct stat status{};
  const std::string& folder = request.project;
  if (folder != absolute_path(folder, "/") || stat(folder.c_str(), &status) < 0 ||
      id_of(status) != request.project_id) {
    return fail(ErrorKind::conflict, cat("the daemon sees another folder, or none, at ", folder),
                "if it was started in another mount namespace, run sandbox-ctl stop");
  }
  const bool writable = request.changes == ChangeMode::write;
  if (can_be_project(folder, request.caller.home)) return ProjectView{folder, folder, writable};
  if (!writable) return ProjectView{};
  return invalid(cat("--write cannot open up all of ", folder), "cd into a project first");
}

Result<Report> supervise(Connection& connection, Execution& execution, const SandboxSpec& spec) {
  int client = connection.socket.get();
  const auto tell = [&](const Reply& message) {
    if (client >= 0 && !connection.reply(message)) client = -1;
  };
  for (bool refilled = false; !execution.outcome();) {
    for (std::string& warning : execution.take_new_warnings()) tell(Notice{std::move(warning)});
    if (execution.take_suspension()) tell(Suspended{});
    if (client < 0) execution.cancel();
    if (execution.elapsed() >= kLongRun && !std::exchange(refilled, true)) {
      connection.daemon.pool.refill(spec, {});
    }
    std::array events{readable(client)};
    execution.wait(events);
    if (events[0].revents == 0) continue;
    auto request = connection.next_request();
    if (const auto* signal = request ? request->as<ForwardSignal>() : nullptr) {
      execution.forward(*signal);
    } else {
      client = -1;
    }
  }
  return *execution.outcome();
}

Result<Report> run_in(Connection& connection, const std::shared_ptr<Sandbox>& sandbox,
                      RunRequest& request, std::vector<Fd> pipes) {
  RunInfo info{.command = join(request.command.arguments, " ").substr(0, 200),
               .project = request.project};
  const auto execution = TRY(Execution::start(connection.daemon.host, sandbox, request.caller,
                                              {.command = std::move(request.command),
                                               .terminal = request.terminal,
                                               .pipes = std::move(pipes),
                                               .timeout = request.caller.policy.limits.timeout}));
  const auto listed = connection.daemon.activity.add_run(std::move(info));
  if (const Fd terminal = execution->take_terminal()) {
    TRY(connection.reply(Started{}, std::array{terminal.get()}));
  }
  return supervise(connection, *execution, sandbox->spec());
}

bool has_changes(const Sandbox& sandbox) {
  if (sandbox.upper().empty()) return false;
  const auto upper = Folder::open(sandbox.upper());
  return !upper || !upper->names().value_or(std::vector<std::string>{}).empty();
}

}  // namespace

Result<> serve_run(Connection& connection, RunRequest& request, std::vector<Fd> pipes) {
  if (connection.access.ceiling) {
    return fail(ErrorKind::security, "a narrowed connection can run commands only in workspaces");
  }
  Daemon& daemon = connection.daemon;
  StepTimer timer;
  const SandboxSpec spec = TRY(daemon.planner.plan(request.caller, TRY(project_of(request))));
  timer.finished("plan");
  std::shared_ptr<Sandbox> sandbox = TRY(daemon.pool.take(spec));
  timer.finished("take a sandbox");
  Result<Report> report = run_in(connection, sandbox, request, std::move(pipes));
  timer.finished("run");
  if (report && request.changes == ChangeMode::keep && has_changes(*sandbox)) {
    report->warnings.emplace_back(
        "its changes to the folder were discarded; use --write to keep them");
  }
  auto sent = report ? connection.reply(*report) : fail(report.error());

  daemon.pool.refill(sandbox->spec(), kClientExit);
  daemon.pool.retire(std::move(sandbox), kClientExit);
  if (report && debug_logging())
    log_debug(cat("run ", name_of(report->verdict), ": ", timer.summary()));
  if (report && !report->reason.empty())
    log_info(cat("run in ", request.project, ": ", report->reason));
  return sent;
}

}  // namespace sandboxd
