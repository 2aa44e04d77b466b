#include "mcp/plans/attempt.h"

#include <algorithm>

#include "client/job_output.h"
#include "mcp/plans/failing_tests.h"

namespace sandboxd::plans {
namespace {

constexpr std::size_t kOutputKeptOnFailure = 8 * kKiB;
constexpr std::size_t kOutputKeptOnSuccess = kKiB;

Result<> make_edits(const Fd& connection, const std::string& workspace_id,
                    std::span<const Edit> edits) {
  const auto is_whole_file = [](const Edit& edit) { return edit.old_text.empty(); };
  while (!edits.empty()) {
    FileRequest request{.workspace_id = workspace_id, .operation = FileOperation::edit};
    request.edits.assign(edits.begin(), std::ranges::find_if(edits, is_whole_file));
    if (request.edits.empty()) {
      request.operation = FileOperation::write;
      request.path = edits.front().path;
      request.content = edits.front().new_text;
    }
    TRY(call<FileReply>(connection, request));
    edits = edits.subspan(std::max<std::size_t>(request.edits.size(), 1));
  }
  return {};
}

struct ScriptRunner {
  const Fd& connection;
  const std::string& workspace_id;
  const WaitOptions& waiting;
  Clock::time_point deadline;
  Attempt& attempt;

  [[nodiscard]] Result<> run(const std::string& script) const {
    if (script.empty()) return {};
    const Millis left = std::max(std::chrono::ceil<Millis>(deadline - Clock::now()), Millis(1));
    // The timeout ends the command long before the wait is over.
    const RunRequest request{.workspace_id = workspace_id,
                             .command = shell_command(script),
                             .timeout = left,
                             .job = JobOptions{.wait = left + std::chrono::hours(1)}};
    const JobState job = TRY(expect<JobState>(TRY(exchange(connection, request, waiting)).message));
    if (!job.job_id.empty()) attempt.job_ids.push_back(job.job_id);
    if (!job.report) return fail(ErrorKind::timeout, "it did not end when it was killed");
    const JobOutput output = TRY(whole_output(connection, job));
    const bool passed = job.report->exit_status() == 0;
    const std::size_t kept = passed ? kOutputKeptOnSuccess : kOutputKeptOnFailure;
    Outcome& outcome = attempt.outcome;
    outcome.return_code = job.report->exit_status();
    outcome.shadowed = job.both_changed.shadowed;
    outcome.verdict = name_of(job.report->verdict);
    outcome.standard_output =
        truncate_middle(outcome.standard_output + output.standard_output, kept);
    outcome.standard_error = truncate_middle(outcome.standard_error + output.standard_error, kept);
    if (passed) return {};
    outcome.failing_tests = failing_tests(cat(output.standard_output, '\n', output.standard_error));
    Error error = failure_of(*job.report);
    for (const std::string& warning : job.report->warnings) error.remedy += "; " + warning;
    return fail(std::move(error));
  }
};

}  // namespace

Result<Attempt> attempt_task(const Fd& connection, const std::string& workspace_id,
                             const Task& task, const WaitOptions& waiting) {
  const TaskSpec& spec = task.spec;
  Attempt attempt{.outcome = task.outcome};
  const Clock::time_point start = Clock::now();
  const ScriptRunner scripts{connection, workspace_id, waiting, start + spec.timeout, attempt};
  auto passed = task.edits_made ? Result<>() : make_edits(connection, workspace_id, spec.edits);
  if (passed) passed = scripts.run(spec.command);
  if (passed) passed = in_context(scripts.run(spec.check), "its check");
  if (!passed && passed.error().kind == ErrorKind::disconnected) return fail(passed.error());
  if (!passed) attempt.outcome.error = passed.error();
  attempt.outcome.wall_ms = to_milliseconds(Clock::now() - start);
  return attempt;
}

}  // namespace sandboxd::plans
