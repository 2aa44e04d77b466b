#include "daemon/runs/run_steps.h"

namespace sandboxd {

std::optional<Millis> timeout_within(const Limits& limits, std::optional<Millis> wanted) {
  if (!limits.timeout) return wanted;
  return std::min(wanted.value_or(*limits.timeout), *limits.timeout);
}

Result<std::shared_ptr<Job>> start_job(const Connection& connection, JobSpec spec,
                                       const Job::Launch& launch, const RunRecorder& recorder) {
  spec.id = recorder.origin().run_id;
  spec.workspace_id = recorder.origin().workspace_id;
  spec.owner = recorder.origin().owner;
  spec.command.timeout_option = connection.access.remedies().timeout_option;
  Job::OnEnd on_end;
  if (spec.buffered) on_end = [recorder](const Report& report) { recorder.record_end(report); };
  auto job = TRY(Job::start(std::move(spec), launch, std::move(on_end)));
  recorder.announce_start();
  return job;
}

Result<StartedCommand> start_command(const Connection& connection, const SandboxLease& sandbox,
                                     const Caller& caller, const RunRequest& request,
                                     std::vector<Fd> descriptors, const RunRecorder& recorder) {
  const std::optional<JobOptions>& buffered = request.job;
  CommandSpec command{.command = request.command,
                      .terminal = request.terminal,
                      .timeout = timeout_within(caller.policy.limits, request.timeout),
                      .warns_early = !buffered,
                      .keeps_leftovers = buffered || request.keeps_leftovers};
  if (request.command.sends_program && !descriptors.empty()) {
    command.program = std::move(descriptors.back());
    descriptors.pop_back();
  }
  command.pipes = std::move(descriptors);
  if (request.network) command.network = TRY(sandbox->widen(*request.network));

  for (const PublishedPort& port : request.publish) {
    auto opened = sandbox->publish(port);
    if (!opened && port.is_optional) continue;
    const auto& published = command.publications.emplace_back(TRY(std::move(opened)));
    if (port.host_port == 0) TRY(connection.reply(Notice{published.notice(port.port)}));
  }
  StartedCommand started;
  const std::optional<std::uint16_t> served = buffered ? buffered->serves_port : std::nullopt;
  if (served && sandbox->listens_on(*served)) {
    return fail(ErrorKind::conflict, cat("port ", *served, " is in use in the sandbox"),
                "stop the job that has it, or choose another");
  }
  if (served && buffered->publishes)
    started.host_port =
        command.publications.emplace_back(TRY(sandbox->publish({0, *served}))).host_port;

  std::string label = buffered ? buffered->label : "";
  if (label.empty() && !request.command.arguments.empty()) label = request.command.arguments.back();
  const auto launch = [&](CommandSpec spec) -> Result<std::unique_ptr<Runnable>> {
    return TRY(Execution::start(sandbox, caller, std::move(spec)));
  };
  started.job = TRY(start_job(
      connection, {.label = std::move(label), .command = std::move(command), .buffered = buffered},
      launch, recorder));
  if (served) started.job->served = {sandbox.sandbox, *served};
  // An agent's next command usually follows at once.
  if (buffered || request.keeps_leftovers) sandbox->prepare_spare();
  return started;
}

Result<> supervise(const Connection& connection, Job& job, Clock::time_point deadline) {
  int client = connection.socket.get();
  const auto cancel = [&] {
    client = -1;
    deadline = kNever;
    job.cancel();
  };
  const auto tell = [&](const Reply& message) {
    if (client >= 0 && !connection.reply(message)) cancel();
  };
  for (bool first = true; !job.ended() && (first || Clock::now() < deadline); first = false) {
    for (std::string& notice : job.work().take_notices()) tell(Notice{std::move(notice)});
    if (const int pid = job.work().take_pid()) tell(Started{.pid = pid});
    if (job.work().take_suspension() && job.is_attached()) tell(Suspended{});
    if (!job.step(client, deadline) || job.ended()) continue;
    auto message = connection.next_request();
    if (const auto* signal = message ? message->as<ForwardSignal>() : nullptr) {
      job.signal(*signal);
    } else {
      cancel();
    }
  }
  if (const auto failure = job.start_failure()) return fail(*failure);
  return {};
}

BothChanged finish_command(Workspace& workspace) {
  leave_workspace(workspace.lock());
  return workspace.take_both_changed();
}

Result<JobState> hand_over(const Connection& connection, Workspace& workspace,
                           const std::shared_ptr<Job>& job, const ExcerptLimit& excerpt,
                           bool keep_handle) {
  JobState state = job->state({.action = JobAction::wait, .excerpt = excerpt});
  // This releases the job's lease, so that later writes are not taken for this command's.
  if (job->over()) job->drive_to_the_end();
  state.both_changed = finish_command(workspace);
  if (job->over() && !state.output.has_gaps() && !keep_handle) {
    state.job_id.clear();
  } else {
    TRY(connection.daemon.jobs.adopt(job));
  }
  return state;
}

}  // namespace sandboxd
