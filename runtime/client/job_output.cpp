#include "client/job_output.h"

#include "client/client.h"

namespace sandboxd {
namespace {

void add_page(std::string& text, const OutputExcerpt& page) {
  text += page.head;
  if (page.omitted > 0) text += omission_marker(page.omitted);
  text += page.tail;
}

ErrorKind kind_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::timeout: return ErrorKind::timeout;
    case Verdict::out_of_memory:
    case Verdict::disk_full: return ErrorKind::resource_limit;
    case Verdict::seccomp: return ErrorKind::security;
    default: return ErrorKind::execution;
  }
}

}  // namespace

Error failure_of(const Report& report) {
  Error error{.kind = kind_of(report.verdict), .message = report.reason};
  if (const std::size_t divider = report.reason.rfind("; "); divider != std::string::npos) {
    error.message = report.reason.substr(0, divider);
    error.remedy = report.reason.substr(divider + 2);
    if (error.remedy.contains("--"))
      error.remedy += " (an option of sandbox-mcp, which the user sets)";
  } else if (report.reason.empty()) {
    error.message = report.signal ? cat("the command was killed by signal ", *report.signal)
                                  : cat("the command exited with status ", report.exit_status());
    error.remedy = "see stdout and stderr";
  }
  return error;
}

Result<JobState> follow_job(const Fd& connection, JobRequest request,
                            const std::function<void(const Output&)>& on_output) {
  request.action = JobAction::follow;
  TRY(send_request(connection, request));
  while (true) {
    Received<Reply> reply = TRY(receive_reply(connection));
    const auto* page = reply.as<Output>();
    if (page == nullptr) return expect<JobState>(std::move(reply.message));
    on_output(*page);
  }
}

Result<JobOutput> whole_output(const Fd& connection, const JobState& job) {
  if (!job.output.has_gaps())
    return JobOutput{job.output.standard_output.head, job.output.standard_error.head};
  JobOutput output;
  TRY(follow_job(connection, {.job_id = job.job_id}, [&](const Output& page) {
    add_page(output.standard_output, page.standard_output);
    add_page(output.standard_error, page.standard_error);
  }));
  return output;
}

}  // namespace sandboxd
