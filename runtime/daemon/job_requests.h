#pragma once

#include "daemon/connection.h"

namespace sandboxd {

[[nodiscard]] std::optional<Millis> timeout_within(const Limits& ceiling,
                                                   std::optional<Millis> wanted);
// Returns when the job has ended, or after `wait`. A message from the client cancels the job.
Result<> drive_for_client(const Connection& connection, Job& job, Millis wait);
// The job's state. If there is more to come or to read, the job is kept under its handle.
Result<JobState> hand_over(const Connection& connection, Workspace& workspace,
                           const std::shared_ptr<Job>& job, bool keep_handle);

Result<Reply> handle(Connection& connection, ExecRequest& request, Fd program);
Result<Reply> handle(Connection& connection, const FileRequest& request);
Result<Reply> handle(Connection& connection, const JobRequest& request);
Result<Reply> handle(Connection& connection, const ListJobsRequest& request);
Result<Reply> handle(Connection& connection, const ProbeRequest& request);
Result<Fd> connect_to_job(Connection& connection, const ConnectRequest& request);

}  // namespace sandboxd
