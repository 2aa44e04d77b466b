// The steps that all runs share. An attached command, a job, a file operation and a call of a
// service differ only in where their streams go.
#pragma once

#include "daemon/runs/run_recorder.h"

namespace sandboxd {

// The policy's timeout is the default, and the most.
[[nodiscard]] std::optional<Millis> timeout_within(const Limits& limits,
                                                   std::optional<Millis> wanted);

// Starts `spec` as a job, under the recorder's id. A buffered job records its own end, since that
// may come after the request. For an attached one, the caller does.
Result<std::shared_ptr<Job>> start_job(const Connection& connection, JobSpec spec,
                                       const Job::Launch& launch, const RunRecorder& recorder);

struct StartedCommand {
  std::shared_ptr<Job> job;
  // Set if the request publishes the port that it serves.
  std::uint16_t host_port = 0;
};

// `descriptors` are those that came with the request.
Result<StartedCommand> start_command(const Connection& connection, const SandboxLease& sandbox,
                                     const Caller& caller, const RunRequest& request,
                                     std::vector<Fd> descriptors, const RunRecorder& recorder);

// Drives the job until it ends or the deadline passes, and passes notices and signals on. Any other
// message from the client cancels the job, and so does a closed connection. It fails if the job
// could not start.
Result<> supervise(const Connection& connection, Job& job, Clock::time_point deadline);

// Ends a request's part in a buffered job, and gives the job's state. The job gets a handle if
// there is more to come or to read, or with `keep_handle`.
Result<JobState> hand_over(const Connection& connection, Workspace& workspace,
                           const std::shared_ptr<Job>& job, const ExcerptLimit& excerpt,
                           bool keep_handle);

// Call it once a command's lease is released.
BothChanged finish_command(Workspace& workspace);

}  // namespace sandboxd
