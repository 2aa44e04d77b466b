#include "wire/job_output.h"

#include "wire/client.h"

namespace sandboxd {
namespace {

void add_page(std::string& text, const OutputExcerpt& page) {
  text += page.head;
  if (page.omitted > 0) text += gap_of(page.omitted);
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

Result<JobOutput> whole_output(const Fd& connection, const JobState& job) {
  if (job.standard_output.omitted + job.standard_error.omitted == 0)
    return JobOutput{job.standard_output.head, job.standard_error.head};
  JobOutput output;
  // A process that it left behind may write for ever, so this stops where the command did.
  for (JobRequest next{.job_id = job.job_id}; next.stdout_cursor < job.standard_output.cursor ||
                                              next.stderr_cursor < job.standard_error.cursor;) {
    const JobState page = TRY(call<JobState>(connection, next));
    add_page(output.standard_output, page.standard_output);
    add_page(output.standard_error, page.standard_error);
    next.stdout_cursor = page.standard_output.cursor;
    next.stderr_cursor = page.standard_error.cursor;
  }
  return output;
}

}  // namespace sandboxd
