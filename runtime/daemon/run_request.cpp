#include "daemon/run_request.h"

#include "base/step_timer.h"
#include "daemon/audit.h"
#include "daemon/log.h"
#include "workspace/repository.h"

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
  if (can_be_project(folder, request.caller.home))
    return ProjectView{folder, folder, writable,
                       find_outer_repository(folder, request.caller.home)};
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
    if (spec.single_use() && execution.elapsed() >= kLongRun && !std::exchange(refilled, true)) {
      connection.daemon.pool.refill(spec, {});
    }
    std::array events{readable(client)};
    execution.wait(events, kNever);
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
  std::vector<Gateway::Publication> publications;
  for (const PublishedPort& port : request.publish) {
    publications.push_back(TRY(sandbox->publish(port)));
    if (port.host_port == 0) TRY(connection.reply(Notice{publications.back().notice(port.port)}));
  }
  Fd program;
  if (request.command.is_attached && !pipes.empty()) {
    program = std::move(pipes.back());
    pipes.pop_back();
  }
  RunInfo info{.command = join(request.command.arguments, " ").substr(0, 200),
               .project = request.project,
               .workspace_id = request.workspace_id};
  const auto execution = TRY(Execution::start(connection.daemon.host, sandbox, request.caller,
                                              {.command = request.command,
                                               .terminal = request.terminal,
                                               .pipes = std::move(pipes),
                                               .program = std::move(program),
                                               .timeout = request.caller.policy.limits.timeout,
                                               .publications = std::move(publications)}));
  const auto listed = connection.daemon.activity.add_run(std::move(info));
  if (const Fd terminal = execution->take_terminal()) {
    TRY(connection.reply(Started{}, std::array{terminal.get()}));
  }
  return supervise(connection, *execution, sandbox->spec());
}

Result<> run_in_workspace(Connection& connection, RunRequest& request, std::vector<Fd> pipes) {
  WorkspaceTable& table = connection.daemon.workspaces;
  const auto workspace =
      TRY(request.continue_latest ? table.latest_in(request.project, connection.access)
                                  : table.find(request.workspace_id, connection.access));
  request.workspace_id = workspace->id();
  if (ImagePolicy& image = request.caller.policy.image; image.rootfs.empty()) {
    const ImagePolicy usual = workspace->record().image;
    image = {usual.rootfs, image.as_root || usual.as_root};
  }
  Command& command = request.command;
  // From inside the source, the command starts where its caller is.
  if (const std::string source = workspace->record().source;
      !source.empty() && is_within(request.project, source) && !command.is_file_helper &&
      !command.is_attached) {
    command.folder =
        absolute_path(expand_home(command.folder, request.caller.home), request.project);
  }
  Report report = TRY(
      run_in(connection,
             TRY(table.enter(*workspace, request.caller, connection.access, request.as_it_runs)),
             request, std::move(pipes)));
  report.workspace_id = workspace->id();
  if (const auto shadowed = workspace->leave(); !shadowed.empty()) {
    report.warnings.push_back(
        "these have changed in the source too, and the workspace sees its own: " +
        join(shadowed, ", "));
  }
  for (Event& event : command_events(join(command.arguments, " "), report)) {
    if (command.is_file_helper) event.type = "file";
    workspace->journal(std::move(event), connection.access.owner());
  }
  return connection.reply(report);
}

void journal_run(Connection& connection, const RunRequest& request, const Report& report) {
  for (Event& event : command_events(join(request.command.arguments, " "), report)) {
    event.workspace_id = report.workspace_id;
    event.source = request.project;
    connection.daemon.host.journal.record(connection.access.owner(), std::move(event));
  }
}

Result<> run_once(Connection& connection, RunRequest& request, std::vector<Fd> pipes) {
  Daemon& daemon = connection.daemon;
  StepTimer timer;

  const ProjectView project = TRY(project_of(request));
  SandboxSpec spec = TRY(daemon.planner.plan(request.caller, project));
  timer.finished("plan");
  const bool keeps = request.changes == ChangeMode::keep;
  const std::int64_t source_time = keeps ? spec.source_time() : 0;
  std::shared_ptr<Sandbox> sandbox = TRY(daemon.pool.take(spec));
  auto first_run =
      keeps ? TRY(daemon.first_runs.begin(sandbox, request, project, source_time)) : nullptr;
  timer.finished("take a sandbox");
  Result<Report> report = run_in(connection, sandbox, request, std::move(pipes));
  timer.finished("run");
  // The command may have run even if there is no report.
  Report unsent;
  if (first_run)
    daemon.first_runs.end(*first_run, request.caller.policy, report ? *report : unsent);
  first_run.reset();
  // Before the reply, so that the client's next request finds it in the history.
  if (report) journal_run(connection, request, *report);
  auto sent = report ? connection.reply(*report) : fail(report.error());

  daemon.pool.refill(sandbox->spec(), kClientExit);
  daemon.pool.retire(std::move(sandbox), kClientExit);
  if (report && debug_logging())
    log_debug(cat("run ", name_of(report->verdict), ": ", timer.summary()));
  return sent;
}

}  // namespace

Result<> serve_run(Connection& connection, RunRequest& request, std::vector<Fd> pipes) {
  if (connection.access.ceiling)
    return fail(ErrorKind::security, "a narrowed connection can run commands only as jobs");
  const bool in_workspace = request.continue_latest || !request.workspace_id.empty();
  return (in_workspace ? run_in_workspace : run_once)(connection, request, std::move(pipes));
}

}  // namespace sandboxd
