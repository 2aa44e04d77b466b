#include "mcp/tools/concise_results.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "mcp/protocol/json_rpc.h"

namespace sandboxd::mcp {
namespace {

// get_execution_history and get_sandbox_status have these.
constexpr std::array kMeasurements{"cpu_ms", "execution_time",    "exit_code",
                                   "limits", "peak_memory_bytes", "wall_ms"};
constexpr std::array kDroppedIfEmpty{
    "applied", "artifacts", "denied_hosts", "denied_requests", "denied_syscalls", "more_output",
    "reason",  "result",    "signal",       "stderr",          "warnings"};

void drop_the_usual(Json& data, const std::optional<Error>& error) {
  for (const char* key : kDroppedIfEmpty) {
    if (const Json& value = member(data, key); value.empty() || value == Json("") || value == false)
      data.erase(key);
  }
  if (member(data, "status") == "finished" && !data.contains("job_id")) data.erase("status");
  if (!data.contains("return_code") && !data.contains("job_id")) return;
  for (const char* key : kMeasurements) data.erase(key);
  if (member(data, "verdict") == "exited") data.erase("verdict");
  // The error says the same.
  if (error) data.erase("reason");
}

// What a server has sent of its plans' tasks. Safe from any thread.
class SentTasks {
 public:
  void drop_repeats(Json& plan, bool wants_all) {
    constexpr std::size_t kMostRemembered = 100'000;
    const std::scoped_lock lock(mutex_);
    if (sent_.size() > kMostRemembered) sent_.clear();
    for (const char* key :
         {"created", "tasks_count", "tasks_completed", "tasks_failed", "tasks_skipped"})
      plan.erase(key);
    for (Json& task : plan["tasks"]) {
      const std::string name = cat(text_member(plan, "plan_id"), ' ', text_member(task, "id"), ' ');
      // A new attempt's output counts as new, even if it reads the same.
      const std::string attempt =
          dump_json(Json::array({member(task, "snapshot"), member(task, "execution_time")}));
      Json kept;
      for (const auto& [key, value] : task.items()) {
        const bool is_outcome = key == "stdout" || key == "stderr" || key == "error" ||
                                key == "failing_tests" || key == "return_code";
        const bool is_new = sent_
                                .insert(std::hash<std::string>()(
                                    cat(name, key, is_outcome ? attempt : "", dump_json(value))))
                                .second;
        if (key == "id" || key == "status" || wants_all || is_new) kept[key] = value;
      }
      task = std::move(kept);
    }
  }

 private:
  std::mutex mutex_;
  std::set<std::size_t> sent_;
};

}  // namespace

void shorten_results(Tools& tools, DaemonLink& link) {
  const auto sent = std::make_shared<SentTasks>();
  for (Tool& tool : tools) {
    tool.handler = [&link, sent, name = tool.name,
                    handler = std::move(tool.handler)](Call& call) -> Result<ToolResult> {
      ToolResult result = TRY(handler(call));
      Json& data = result.data;
      result.is_concise = true;
      drop_the_usual(data, result.error);
      if (member(data, "workspace_id") == link.default_workspace() && !name.contains("workspace") &&
          name != "get_changes")
        data.erase("workspace_id");
      // That call is there to show a plan.
      if (data.contains("plan_id") && member(data, "tasks").is_array())
        sent->drop_repeats(data, name == "update_task_plan" && call.arguments.size() == 1);
      return result;
    };
  }
}

}  // namespace sandboxd::mcp
