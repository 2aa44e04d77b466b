#include "mcp/tools/job_result.h"

#include <cmath>

#include "client/report_json.h"
#include "client/workspace_json.h"
#include "mcp/tools/call_result.h"

namespace sandboxd::mcp {
namespace {

void add_stream(Json& data, const std::string& name, const OutputExcerpt& excerpt,
                bool has_handle) {
  std::string text = to_valid_utf8(excerpt.head);
  if (excerpt.omitted > 0) {
    text += omission_marker(excerpt.omitted);
    data[name + "_omitted_bytes"] = excerpt.omitted;
  }
  data[name] = text + to_valid_utf8(excerpt.tail);
  if (has_handle) data[name + "_cursor"] = excerpt.cursor;
}

}  // namespace

Json job_summary(const JobState& job) {
  Json data{{"workspace_id", job.workspace_id},
            {"status", job.report ? "finished" : "running"},
            {"execution_time", std::round(job.wall_ms * 10) / 10'000}};
  if (!job.job_id.empty()) data["job_id"] = job.job_id;
  if (job.report) {
    data["return_code"] = job.report->exit_status();
    data["verdict"] = name_of(job.report->verdict);
  }
  return data;
}

Result<ToolResult> without_streams(Result<ToolResult> result) {
  if (!result || result->data.contains("job_id")) return result;
  Json& data = result->data;
  for (const char* key : {"status", "return_code", "verdict", "execution_time"}) data.erase(key);
  for (const char* key : {"stdout", "stderr"}) {
    if (data[key].get_ref<const std::string&>().empty()) data.erase(key);
  }
  return result;
}

void add_both_changed(Json& data, const BothChanged& paths) {
  if (!paths.merged.empty()) data["merged"] = paths_as_json(paths.merged);
  if (!paths.shadowed.empty()) data["shadowed"] = paths_as_json(paths.shadowed);
  if (!paths.has_overlapping_files()) return;
  data["warnings"].push_back(
      "the user's edits overlap yours in the shadowed paths, so the sandbox sees only yours; take "
      "theirs with manage_changes "
      "'revert' and redo yours, or ask the user to run sandbox-ctl apply --force");
}

ToolResult job_result(const JobState& job, std::size_t largest_answer) {
  ToolResult result{job_summary(job)};
  const bool has_handle = !job.job_id.empty();
  add_stream(result.data, "stdout", job.output.standard_output, has_handle);
  add_stream(result.data, "stderr", job.output.standard_error, has_handle);
  if (job.output.has_gaps()) {
    result.data["note"] =
        "manage_job with action 'output' pages through the first and last 1M of each stream";
  }
  if (has_handle) {
    result.data["more_output"] =
        job.output.standard_output.cursor < job.output.standard_output.total ||
        job.output.standard_error.cursor < job.output.standard_error.total;
  }
  if (job.report && job.call) {
    add_call_outcome(result, job, largest_answer);
  } else if (job.report) {
    result.data.update(public_json(*job.report));
    if (job.report->exit_status() != 0) result.error = failure_of(*job.report);
  }
  add_both_changed(result.data, job.both_changed);
  return result;
}

}  // namespace sandboxd::mcp
