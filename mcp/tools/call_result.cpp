#include "mcp/tools/call_result.h"

#include "client/report_json.h"
#include "mcp/protocol/json_rpc.h"
#include "mcp/python/kernel.h"
#include "mcp/tools/job_result.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostImages = 8;

Json unusable_answer() {
  return {{"error",
           {{"type", "CommandExecutionError"},
            {"message", "the kernel's answer is malformed, or too large"},
            {"hint", "if this goes on, reset the session"}}}};
}

Json merged_answers(const CallOutcome& call) {
  Json merged = Json::object();
  for (const std::string& text : call.answers) {
    auto answer = parse_json(text);
    if (!answer || !answer->is_object()) return unusable_answer();
    for (auto&& [key, value] : answer->items()) {
      Json& known = merged[key];
      if (known.is_array() && value.is_array()) {
        known.insert(known.end(), value.begin(), value.end());
      } else if (key != "error" || known.is_null()) {
        known = std::move(value);
      }
    }
  }
  return merged;
}

void take_images(ToolResult& result, Json& images) {
  for (Json& image : images) {
    if (!image.is_object()) continue;
    const std::string type = text_member(image, "mime_type");
    if (type.starts_with("image/") && result.images.size() < kMostImages)
      result.images.push_back({type, text_member(image, "data")});
    image.erase("data");
  }
}

void link_artifact(ToolResult& result, Json& artifact, const std::string& workspace_id) {
  const std::string id = text_member(artifact, "artifact_id");
  const Json& version = member(artifact, "version");
  if (id.empty() || !version.is_number_unsigned()) return;
  const std::string uri =
      cat(kArtifactScheme, workspace_id, '/', id, '/', version.get<std::uint64_t>());
  artifact["uri"] = uri;
  result.links.push_back({uri, text_member(artifact, "name"), text_member(artifact, "mime_type")});
}

void explain_lost_kernel(ToolResult& result, const JobState& job) {
  Error error = failure_of(*job.report);
  if (job.report->reason.empty()) error.message = python::why_it_ended(*job.report);
  if (job.call->started) {
    error.message += ", and its variables were lost";
    result.data["state_lost"] = true;
    result.error_details = {
        {"category", job.report->verdict == Verdict::seccomp ? "security" : "runtime"},
        {"line", nullptr},
        {"traceback", ""}};
  }
  result.error = std::move(error);
}

// Combines the cell's exception with what only the daemon knows, such as timeouts and denials.
void explain_failure(ToolResult& result, const Report& report) {
  Json& details = result.error_details;
  result.error = failure_of(report);
  if (report.verdict == Verdict::timeout || report.verdict == Verdict::cancelled) {
    for (const char* key : {"type", "message", "hint"}) details.erase(key);
    result.error->message.replace(0, std::string_view("killed").size(), "interrupted");
    result.error->message += ", and the variables are kept";
  } else if (!report.denied_hosts.empty()) {
    details.update({{"category", "security"}, {"hint", report.reason}});
  } else if (!report.denied_syscalls.empty()) {
    const std::string type = text_member(details, "type");
    if (type == "PermissionError" || type == "OSError" || type == "CalledProcessError") {
      details.update({{"category", "security"}, {"hint", report.reason}});
    } else {
      result.data["warnings"].push_back(report.reason);
    }
  }
}

}  // namespace

void add_call_outcome(ToolResult& result, const JobState& job, std::size_t largest) {
  const Report& report = *job.report;
  Json& data = result.data;
  Json answer = merged_answers(*job.call);
  if (answer.contains("images") && answer["images"].is_array())
    take_images(result, answer["images"]);
  if (dump_json(answer).size() > largest) answer = unusable_answer();
  if (Json& error = answer["error"]; error.is_object()) result.error_details = std::move(error);
  for (const std::string& warning : report.warnings) data["warnings"].push_back(warning);
  if (const Json& warnings = answer["warnings"]; warnings.is_array()) {
    for (const Json& warning : warnings) data["warnings"].push_back(warning);
  }
  for (const char* key : {"error", "warnings", "job_id", "success"}) answer.erase(key);

  if (answer.contains("artifacts") && answer["artifacts"].is_array()) {
    for (Json& artifact : answer["artifacts"]) link_artifact(result, artifact, job.workspace_id);
  }
  link_artifact(result, answer, job.workspace_id);
  for (auto&& [key, value] : answer.items()) data.emplace(key, std::move(value));
  if (!report.denied_syscalls.empty())
    data["denied_syscalls"] = public_json(report)["denied_syscalls"];

  if (!report.denied_hosts.empty()) data["denied_hosts"] = public_json(report)["denied_hosts"];

  if (job.call->service_ended) {
    explain_lost_kernel(result, job);
  } else if (report.exit_status() != 0 || report.verdict != Verdict::exited ||
             !result.error_details.empty()) {
    explain_failure(result, report);
  }
}

}  // namespace sandboxd::mcp
