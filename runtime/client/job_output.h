// Client helpers for reading a job's output and result.
#pragma once

#include <functional>

#include "ipc/messages.h"

namespace sandboxd {

struct JobOutput {
  std::string standard_output;
  std::string standard_error;
};

// Gives `on_output` each page of the job's output as it is written, from the request's cursors on.
// It returns when the job has ended, or after the request's `wait`.
Result<JobState> follow_job(const Fd& connection, JobRequest request,
                            const std::function<void(const Output&)>& on_output);
// Fetches all of the job's output that the daemon has kept. JobState holds only an excerpt.
Result<JobOutput> whole_output(const Fd& connection, const JobState& job);
[[nodiscard]] Error failure_of(const Report& report);

}  // namespace sandboxd
