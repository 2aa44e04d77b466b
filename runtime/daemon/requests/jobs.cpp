#include <csignal>

#include "daemon/requests/handlers.h"

namespace sandboxd {

namespace {

// A job outlasts its workspace, whose name may since have gone to another owner.
bool may_see(const Connection& connection, const Job& job) {
  const auto workspace = connection.find_workspace(job.workspace_id());
  return workspace && (*workspace)->state().owner() == job.owner();
}

Result<std::shared_ptr<Job>> find_job(const Connection& connection, const std::string& id) {
  std::shared_ptr<Job> job = connection.daemon.jobs.find(id);
  if (job && may_see(connection, *job)) return job;
  return fail(
      ErrorKind::not_found, cat("there is no job '", id.substr(0, 64), "'"),
      "list the jobs; they end with the daemon, and only the last few finished ones are kept");
}

Result<> act_on(Job& job, const JobRequest& request) {
  if (request.action == JobAction::input) return job.feed(request.input, request.close_input);
  if (request.action == JobAction::stop) job.cancel();
  if (request.action == JobAction::signal) {
    if (request.signal < 1 || request.signal > SIGRTMAX)
      return invalid(cat("there is no signal ", request.signal));
    if (job.ended()) return fail(ErrorKind::conflict, job.id() + " has ended");
    job.signal({request.signal, true});
  }
  return {};
}

// Any message from the client ends the wait, and leaves the job running.
JobState wait_for_end(const Connection& connection, const Job& job, const JobRequest& request) {
  std::array events{readable(job.end_event().get()), readable(connection.socket.get())};
  wait_for_any(events, Clock::now() + request.wait);
  return job.state(request);
}

// Sends each page as it is written. All that was written before the job ended, or before the
// request's `wait` was over, is sent. The state that follows has the cursors, and no output.
Result<JobState> stream_output(const Connection& connection, Job& job, JobRequest request) {
  // Escaped, such a page still fits in the room that a writable socket has.
  request.excerpt.bytes = std::min(request.excerpt.bytes, 16 * kKiB);
  const auto new_output = TRY(job.watch_output());
  const Clock::time_point deadline = Clock::now() + request.wait;
  std::optional<std::uint64_t> bytes_due;
  while (true) {
    clear_event(*new_output);
    JobState state = job.state(request);
    const auto& [output, errors] = state.output;
    if (!bytes_due && (state.report || Clock::now() >= deadline))
      bytes_due = output.total + errors.total;

    const bool has_page =
        output.cursor > request.stdout_cursor || errors.cursor > request.stderr_cursor;
    const bool client_reads =
        has_page ? TRY(connection.stream(state.output)) : !is_readable(connection.socket.get());
    if (has_page && client_reads) {
      request.stdout_cursor = output.cursor;
      request.stderr_cursor = errors.cursor;
    }
    if (!client_reads ||
        (bytes_due && (!has_page || output.cursor + errors.cursor >= *bytes_due))) {
      state.output = {{.cursor = request.stdout_cursor, .total = output.total},
                      {.cursor = request.stderr_cursor, .total = errors.total}};
      return state;
    }
    std::array events{readable(new_output->get()), readable(job.end_event().get()),
                      readable(connection.socket.get())};
    if (!has_page) wait_for_any(events, deadline);
  }
}

}  // namespace

Result<Reply> handle(Connection& connection, const JobRequest& request) {
  if (request.action == JobAction::stop && !connection.access.ceiling &&
      connection.daemon.attached_runs.stop(request.job_id))
    return JobState{};
  const auto job = TRY(find_job(connection, request.job_id));
  TRY(act_on(*job, request));
  JobState state = request.action == JobAction::follow
                       ? TRY(stream_output(connection, *job, request))
                       : wait_for_end(connection, *job, request);
  if (const auto workspace = connection.find_workspace(job->workspace_id())) {
    // Reading a job's output must not wait for a diff or an apply. Those scan the workspace anyway.
    if (const auto locked = (*workspace)->try_lock()) leave_workspace(*locked);
    state.both_changed = (*workspace)->take_both_changed();
  }
  return state;
}

Result<Reply> handle(Connection& connection, const ListJobsRequest& request) {
  if (!request.workspace_id.empty()) TRY(connection.find_workspace(request.workspace_id));
  JobList list;
  for (const auto& job : connection.daemon.jobs.all()) {
    const bool wanted = request.workspace_id.empty() || request.workspace_id == job->workspace_id();
    if (wanted && may_see(connection, *job)) list.jobs.push_back(job->state());
  }
  return list;
}

Result<> serve(Connection& connection, const ConnectRequest& request) {
  const auto job = request.job_id.empty() ? nullptr : TRY(find_job(connection, request.job_id));
  const auto sandbox =
      job ? job->served.sandbox.lock()
          : TRY(connection.find_workspace(request.workspace_id))->sandbox().sandbox;
  if (job && (!sandbox || !job->active()))
    return fail(ErrorKind::not_found, job->id() + " has ended, or serves no port");
  if (!sandbox) return fail(ErrorKind::conflict, "nothing runs in " + request.workspace_id);
  const Fd socket = TRY(sandbox->connect_inside(job ? job->served.port : request.port));
  return connection.reply(Done{}, std::array{socket.get()});
}

}  // namespace sandboxd
