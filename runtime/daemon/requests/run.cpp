#include "base/step_timer.h"
#include "daemon/requests/handlers.h"
#include "daemon/runs/run_steps.h"
#include "host/repository.h"
#include "telemetry/log.h"
#include "workspace/operations/review.h"

namespace sandboxd {

namespace {

// Building and tearing down sandboxes wait this long after a run, so that its client can exit
// first.
constexpr Millis kClientExitTime{2};
// A command that has run this long is not slowed noticeably by a build beside it.
constexpr Millis kLongRun{10};

RunRecorder::Run describe_run(const RunRequest& request) {
  const std::vector<std::string>& words = request.command.arguments;
  if (request.command.is_file_helper)
    return {request.job ? "file" : "run", join(words, " "), "file"};
  if (!request.job && !request.keeps_leftovers) return {"run", join(words, " ")};
  // Such a script is recorded without the `sh -c` before it.
  const bool is_script = words.size() >= 3 && words.size() <= 4 && words[words.size() - 2] == "-c";
  return {request.job ? "job" : "run", is_script ? words.back() : join(words, " ")};
}

// Drives an attached command to its end. The caller records that end, unless this fails.
Result<Report> run_attached(const Connection& connection, const SandboxLease& sandbox,
                            const Caller& caller, const RunRequest& request, std::vector<Fd> pipes,
                            const RunRecorder& recorder,
                            const LiveFollowing::GetWorkspace& get_workspace = {}) {
  const auto job =
      TRY(start_command(connection, sandbox, caller, request, std::move(pipes), recorder)).job;
  TRY(job->share());
  const Lease listing =
      connection.daemon.attached_runs.add({.command = recorder.command().substr(0, 200),
                                           .project = request.project,
                                           .workspace_id = recorder.origin().workspace_id,
                                           .id = job->id()},
                                          job);
  const Fd terminal = job->work().take_terminal();
  const std::vector<int> descriptors(terminal ? 1 : 0, terminal.get());
  if ((terminal || request.network.value_or(caller.policy.network).asks) &&
      !connection.reply(Started{HostQuestion{recorder.origin()}.id()}, descriptors))
    job->cancel();

  const bool needs_refill = sandbox->spec().single_use();
  Result<> ran = supervise(connection, *job, needs_refill ? Clock::now() + kLongRun : kNever);
  if (!job->ended()) {
    connection.daemon.pool.refill(sandbox->spec(), {});
    const auto following =
        connection.daemon.workspaces.following.follow_single_use(sandbox.sandbox, get_workspace);
    ran = supervise(connection, *job, kNever);
  }
  Report report = job->state().report.value_or(Report{});
  if (!ran) recorder.announce_end(report);
  TRY(ran);
  if (request.keeps_leftovers && !job->over()) TRY(connection.daemon.jobs.adopt(job));
  return report;
}

Result<bool> wait_until_listening(const Connection& connection, Job& job, Sandbox& sandbox,
                                  Clock::time_point deadline) {
  constexpr Millis kProbeInterval{20};
  while (!job.ended() && Clock::now() < deadline) {
    TRY(supervise(connection, job, Clock::now() + kProbeInterval));
    if (sandbox.listens_on(job.served.port)) return true;
  }
  return false;
}

Result<JobState> run_buffered(const Connection& connection, Workspace& workspace,
                              SandboxLease sandbox, const Caller& caller, const RunRequest& request,
                              std::vector<Fd> descriptors, const RunRecorder& recorder) {
  const JobOptions& options = *request.job;
  const auto [job, host_port] =
      TRY(start_command(connection, sandbox, caller, request, std::move(descriptors), recorder));
  const Clock::time_point deadline = Clock::now() + options.wait;
  bool listens = false;
  if (options.serves_port) {
    listens = TRY(wait_until_listening(connection, *job, *sandbox.sandbox, deadline));
  } else {
    TRY(supervise(connection, *job, deadline));
  }
  sandbox = {};
  if (!job->ended()) {
    workspace.state().journal(
        {.type = "lifecycle", .summary = cat(job->id(), " goes on running: ", recorder.command())},
        connection.access.owner());
  }
  JobState state =
      TRY(hand_over(connection, workspace, job, options.excerpt, options.keep_input_open));
  state.host_port = host_port;
  state.listens = listens;
  return state;
}

// A person's command takes the workspace's usual image, and starts where that person is.
void add_workspace_defaults(RunRequest& request, const WorkspaceRecord& record) {
  if (ImagePolicy& image = request.caller.policy.image; image.rootfs.empty())
    image = {record.image.rootfs, image.as_root || record.image.as_root};
  if (record.is_for_project && !request.joins_running)
    request.network = std::exchange(request.caller.policy.network, {.can_widen = true});
  Command& command = request.command;
  if (!record.source.empty() && is_within(request.project, record.source) &&
      !command.is_file_helper && !command.sends_program)
    command.folder =
        absolute_path(expand_home(command.folder, request.caller.home), request.project);
}

Result<std::shared_ptr<Workspace>> workspace_for(const Connection& connection,
                                                 const RunRequest& request) {
  WorkspaceSystem& workspaces = connection.daemon.workspaces;
  if (request.is_for_project)
    return workspaces.factory.for_project(request.project, request.caller.home,
                                          request.caller.policy);
  if (!request.continue_latest) return connection.find_workspace(request.workspace_id);
  return workspaces.table.latest_in(request.project, connection.access.owner(), request.is_fresh);
}

Result<Reply> run_in_workspace(const Connection& connection, RunRequest& request,
                               std::vector<Fd> descriptors) {
  const Access& access = connection.access;
  const auto workspace = TRY(workspace_for(connection, request));
  if (!access.ceiling) add_workspace_defaults(request, *workspace->state().record());
  const auto terms = TRY(access.terms_in(*workspace->state().record()));
  const Caller& caller = terms ? *terms : request.caller;
  const RunRecorder recorder(connection, workspace, describe_run(request));
  SandboxLease sandbox =
      TRY(connection.daemon.admission.enter(workspace, caller, access, request.joins_running));
  if (request.job)
    return TRY(run_buffered(connection, *workspace, std::move(sandbox), caller, request,
                            std::move(descriptors), recorder));

  Report report =
      TRY(run_attached(connection, sandbox, caller, request, std::move(descriptors), recorder));
  sandbox = {};
  report.workspace_id = workspace->id();
  std::ranges::move(describe_for_shell(finish_command(*workspace), workspace->id()),
                    std::back_inserter(report.warnings));
  recorder.record_end(report);
  return report;
}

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

Result<> serve_single_use(const Connection& connection, const RunRequest& request,
                          std::vector<Fd> pipes) {
  Daemon& daemon = connection.daemon;
  FirstRuns& first_runs = daemon.workspaces.first_runs;
  StepTimer timer;
  const ProjectView project = TRY(project_of(request));
  const SandboxSpec spec = TRY(daemon.workspaces.specs.build(request.caller, project));
  timer.finished("spec");

  const bool keeps = request.changes == ChangeMode::keep;
  const std::int64_t source_time = keeps || spec.watcher ? spec.source_time() : 0;
  const std::uint64_t edit_count = spec.edit_count();
  std::shared_ptr<Sandbox> sandbox = TRY(daemon.pool.take(spec));
  auto first_run = keeps ? TRY(first_runs.begin(sandbox, request, project, source_time)) : nullptr;
  sandbox->layers().take_run_note();
  const RunRecorder recorder(connection, request.project, describe_run(request));
  sandbox->events().set_origin(recorder.origin());
  sandbox->running_view().skip_edits(edit_count);
  LiveFollowing::GetWorkspace get_workspace = [&first_runs, first_run, project, source_time,
                                               weak = std::weak_ptr(sandbox)] {
    return first_run ? first_runs.workspace_of(*first_run)
                     : first_runs.unlisted_workspace(weak.lock(), project, source_time);
  };
  timer.finished("take a sandbox");

  Result<Report> report = run_attached(connection, {sandbox}, request.caller, request,
                                       std::move(pipes), recorder, get_workspace);
  timer.finished("run");
  if (report && report->exit_code.value_or(0) != 0 && !request.is_fresh)
    report->hint = first_runs.hint_after_failure(project);
  Result<> sent;
  const auto reply = [&] {
    // This comes first, so that the client's next request finds the run in the history.
    if (report) recorder.record_end(*report);
    sent = report ? connection.reply(*report) : fail(report.error());
  };
  // The command may have run even if there is no report.
  Report unsent;
  if (!report) sandbox->kill();
  first_run ? first_runs.end(*first_run, request.caller.policy, report ? *report : unsent, reply)
            : reply();
  first_run.reset();
  get_workspace = {};
  daemon.pool.refill(sandbox->spec(), kClientExitTime);
  daemon.pool.retire(std::move(sandbox), kClientExitTime);
  if (report && debug_logging())
    log_debug(cat("run ", name_of(report->verdict), ": ", timer.summary()));
  return sent;
}

Result<> check_run(const RunRequest& request, const Access& access) {
  if (request.workspace_id.empty() || request.continue_latest || request.is_for_project)
    TRY(access.check_not_narrowed("run a command unless it names a workspace"));
  if (request.joins_running)
    TRY(access.check_not_narrowed("run a command on another caller's terms"));
  if (!request.publish.empty()) TRY(access.check_not_narrowed("choose ports on the host"));
  if (request.job && request.job->publishes && access.key)
    return fail(ErrorKind::security, "a key's ports are reached only through the server's proxy");
  return {};
}

}  // namespace

Result<> serve(Connection& connection, RunRequest& request, std::vector<Fd> descriptors) {
  TRY(check_run(request, connection.access));
  request.network.reset();
  if (request.continue_latest || request.is_for_project || !request.workspace_id.empty())
    return connection.reply(TRY(run_in_workspace(connection, request, std::move(descriptors))));
  if (request.job || request.keeps_leftovers)
    return invalid("a job needs a workspace", "name one, or run the command attached");
  return serve_single_use(connection, request, std::move(descriptors));
}

Result<Reply> handle(Connection& connection, const ProbeRequest& /*request*/) {
  constexpr std::chrono::seconds kProbeTimeout{10};
  if (!connection.access.ceiling) return invalid("only a narrowed connection can probe");
  Daemon& daemon = connection.daemon;
  const Caller& caller = connection.access.ceiling->caller;
  const auto sandbox =
      TRY(Sandbox::build(daemon.sandboxes, TRY(daemon.workspaces.specs.build(caller, {}))));
  // A health check is no activity of a user, so it gets no recorder.
  const auto job = TRY(
      Job::start({.id = Job::new_id(true),
                  .command = {.command = shell_command("echo ok >probe"), .timeout = kProbeTimeout},
                  .buffered = JobOptions{}},
                 [&](CommandSpec spec) -> Result<std::unique_ptr<Runnable>> {
                   return TRY(Execution::start({sandbox}, caller, std::move(spec)));
                 }));
  TRY(supervise(connection, *job, kNever));
  return job->state().report.value_or(Report{});
}

}  // namespace sandboxd
