#include "daemon/job_requests.h"

#include <csignal>

#include "daemon/audit.h"
#include "wire/job_output.h"
#include "wire/stored.h"

namespace sandboxd {
namespace {

// A job outlasts its workspace, whose name may since have gone to another owner.
bool may_see(const Connection& connection, const Job& job) {
  const auto workspace = connection.daemon.workspaces.find(job.workspace_id(), connection.access);
  return workspace && (*workspace)->record().owner == job.owner;
}

Result<std::shared_ptr<Job>> find_job(Connection& connection, const std::string& id) {
  std::shared_ptr<Job> job = connection.daemon.jobs.find(id);
  if (job && may_see(connection, *job)) return job;
  return fail(
      ErrorKind::not_found, cat("there is no job '", id.substr(0, 64), "'"),
      "list the jobs; they end with the daemon, and only the last few finished ones are kept");
}

// Any message from the client ends the wait, and leaves the job alone.
void wait_for_end(const Connection& connection, const Job& job, Millis longest) {
  std::array events{readable(job.end_event().get()), readable(connection.socket.get())};
  wait_for_any(events, Clock::now() + longest);
}

struct StartedJob {
  std::shared_ptr<Job> job;
  std::uint16_t host_port = 0;
  bool listens = false;
};

Result<bool> await_listener(const Connection& connection, Job& job, Sandbox& sandbox,
                            const ExecRequest& request) {
  constexpr Millis kInterval{20};
  for (const auto deadline = Clock::now() + request.wait;
       !job.ended() && Clock::now() < deadline;) {
    TRY(drive_for_client(connection, job, kInterval));
    if (sandbox.listens_on(*request.serves_port)) return true;
  }
  return false;
}

// Returns when the command has ended, or after the request's `wait`.
Result<StartedJob> start_job(Connection& connection, Workspace& workspace, ExecRequest& request,
                             Job::OnEnd on_end, Fd program = {}) {
  Daemon& daemon = connection.daemon;
  if (!connection.access.ceiling) return invalid("only a narrowed connection can start a job");
  if (request.publishes && connection.access.key)
    return fail(ErrorKind::security, "a key's ports are reached only through the server's proxy");
  const Caller& caller = connection.access.ceiling->caller;
  request.timeout = timeout_within(caller.policy.limits, request.timeout);

  const auto sandbox = TRY(daemon.workspaces.enter(workspace, caller, connection.access));
  StartedJob started;
  const auto launch = [&](const std::string& /*id*/,
                          ExecutionPlan plan) -> Result<std::unique_ptr<Work>> {
    if (const auto port = request.serves_port) {
      if (sandbox->listens_on(*port))
        return fail(ErrorKind::conflict, cat("port ", *port, " is in use in the sandbox"),
                    "stop the job that has it, or choose another");
      if (request.publishes)
        started.host_port =
            plan.publications.emplace_back(TRY(sandbox->publish({0, *port}))).host_port;
    }
    plan.program = std::move(program);
    return TRY(Execution::start(daemon.host, sandbox, caller, std::move(plan)));
  };
  const std::vector<std::string>& words = request.command.arguments;
  started.job = TRY(
      Job::start(request, !request.label.empty() || words.empty() ? request.label : words.back(),
                 launch, std::move(on_end)));
  sandbox->prepare_spare();
  if (request.serves_port) {
    started.job->served = {sandbox, *request.serves_port};
    started.listens = TRY(await_listener(connection, *started.job, *sandbox, request));
  } else {
    TRY(drive_for_client(connection, *started.job, request.wait));
  }
  return started;
}

Result<FileReply> run_file_helper(Connection& connection, Workspace& workspace,
                                  const FileRequest& request) {
  constexpr std::chrono::seconds kPatience{45};
  ExecRequest command{.command = {.arguments = {"sandbox-files"}, .is_file_helper = true},
                      .timeout = kPatience,
                      .wait = std::chrono::hours(1),
                      .input = encode_record(request)};
  const auto job = TRY(start_job(connection, workspace, command, {})).job;
  const Report report = job->state(nullptr).report.value_or(Report{});
  if (report.exit_status() != 0) {
    return fail(report.verdict == Verdict::timeout ? ErrorKind::timeout : ErrorKind::resource_limit,
                "the file operation was cut short: " + report.reason);
  }
  FileReply reply = TRY(decode_record<FileReply>(job->answer()));
  if (reply.error) return fail(*reply.error);
  std::ranges::copy(report.warnings, std::back_inserter(reply.warnings));
  return reply;
}

// The shell's own words are left out.
std::string text_of(const Command& command) {
  const bool is_script = command.arguments.size() == 3 && command.arguments[1] == "-c";
  return is_script ? command.arguments[2] : join(command.arguments, " ");
}

}  // namespace

std::optional<Millis> timeout_within(const Limits& ceiling, std::optional<Millis> wanted) {
  if (!ceiling.timeout) return wanted;
  return std::min(wanted.value_or(*ceiling.timeout), *ceiling.timeout);
}

Result<> drive_for_client(const Connection& connection, Job& job, Millis wait) {
  const auto tell = [&](std::string text) {
    best_effort(connection.reply(Notice{std::move(text)}));
  };
  // The message, a CancelRequest or the end of the connection, is left for the caller to read.
  if (!job.drive(connection.socket.get(), Clock::now() + wait, tell)) {
    job.cancel();
    job.drive(-1, kNever);
  }
  if (const auto failure = job.start_failure()) return fail(*failure);
  return {};
}

Result<JobState> hand_over(const Connection& connection, Workspace& workspace,
                           const std::shared_ptr<Job>& job, bool keep_handle) {
  const JobRequest from_start{.action = JobAction::wait};
  JobState state = job->state(&from_start);
  // That ends its lease, so that later writes are not taken for this command's.
  if (job->over()) job->drive_to_the_end();
  state.shadowed = workspace.leave();
  if (job->over() && state.standard_output.omitted + state.standard_error.omitted == 0 &&
      !keep_handle) {
    state.job_id.clear();
  } else {
    TRY(connection.daemon.jobs.adopt(job, workspace.record().owner));
  }
  return state;
}

Result<Reply> handle(Connection& connection, const FileRequest& request) {
  const auto workspace =
      TRY(connection.daemon.workspaces.find(request.workspace_id, connection.access));
  Result<FileReply> reply = run_file_helper(connection, *workspace, request);
  workspace->journal(file_event(request, reply), connection.access.owner());
  if (reply) reply->shadowed = workspace->leave();
  return TRY(std::move(reply));
}

Result<Reply> handle(Connection& connection, ExecRequest& request, Fd program) {
  Daemon& daemon = connection.daemon;
  const auto workspace = TRY(daemon.workspaces.find(request.workspace_id, connection.access));
  const std::string text = text_of(request.command);
  const std::string actor = connection.access.owner();
  const auto [job, host_port, listens] = TRY(start_job(
      connection, *workspace, request,
      [workspace, text, actor](const Report& report) {
        for (Event& event : command_events(text, report))
          workspace->journal(std::move(event), actor);
      },
      std::move(program)));
  if (!job->ended())
    workspace->journal({.type = "lifecycle", .summary = cat(job->id(), " goes on running: ", text)},
                       actor);
  JobState state = TRY(hand_over(connection, *workspace, job, request.keep_input_open));
  state.host_port = host_port;
  state.listens = listens;
  return state;
}

Result<Reply> handle(Connection& connection, const JobRequest& request) {
  const auto job = TRY(find_job(connection, request.job_id));
  if (request.action == JobAction::input) TRY(job->feed(request.input, request.close_input));
  if (request.action == JobAction::stop) job->cancel();
  if (request.action == JobAction::signal) {
    if (request.signal < 1 || request.signal > SIGRTMAX)
      return invalid(cat("there is no signal ", request.signal));
    if (job->ended()) return fail(ErrorKind::conflict, job->id() + " has ended");
    job->signal(request.signal);
  }
  wait_for_end(connection, *job, request.wait);
  JobState state = job->state(&request);
  if (const auto workspace =
          connection.daemon.workspaces.find(job->workspace_id(), connection.access))
    state.shadowed = (*workspace)->leave();
  return state;
}

Result<Reply> handle(Connection& connection, const ListJobsRequest& request) {
  WorkspaceTable& workspaces = connection.daemon.workspaces;
  if (!request.workspace_id.empty()) TRY(workspaces.find(request.workspace_id, connection.access));
  JobList list;
  for (const auto& job : connection.daemon.jobs.all()) {
    const bool wanted = request.workspace_id.empty() || request.workspace_id == job->workspace_id();
    if (wanted && may_see(connection, *job)) {
      list.jobs.push_back(job->state(nullptr));
    }
  }
  return list;
}

Result<Fd> connect_to_job(Connection& connection, const ConnectRequest& request) {
  const auto job = TRY(find_job(connection, request.job_id));
  const auto sandbox = job->active() ? job->served.sandbox.lock() : nullptr;
  if (!sandbox) return fail(ErrorKind::not_found, job->id() + " has ended, or serves no port");
  return sandbox->connect_inside(job->served.port);
}

Result<Reply> handle(Connection& connection, const ProbeRequest& /*request*/) {
  constexpr std::chrono::seconds kLongestProbe{10};
  Daemon& daemon = connection.daemon;
  if (!connection.access.ceiling) return invalid("only a narrowed connection can start a job");
  const Caller& caller = connection.access.ceiling->caller;
  const auto sandbox = TRY(Sandbox::build(daemon.host, TRY(daemon.planner.plan(caller, {}))));
  const auto job = TRY(Job::start(
      {.command = shell_command("echo ok >probe"), .timeout = kLongestProbe}, "probe",
      [&](const std::string& /*id*/, ExecutionPlan plan) -> Result<std::unique_ptr<Work>> {
        return TRY(Execution::start(daemon.host, sandbox, caller, std::move(plan)));
      }));
  TRY(drive_for_client(connection, *job, std::chrono::hours(1)));
  const Report report = job->state(nullptr).report.value_or(Report{});
  if (report.exit_status() != 0) return fail(failure_of(report));
  return Done{};
}

}  // namespace sandboxd
