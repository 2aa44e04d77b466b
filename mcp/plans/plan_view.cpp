#include "mcp/plans/plan_view.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "client/workspace_json.h"

namespace sandboxd::plans {
namespace {

// Returns each task's status, in order. "blocked" and "waiting" depend on the other tasks.
std::vector<std::string_view> task_statuses(const PlanWithStatus& seen) {
  constexpr std::array kNames{"pending", "running", "done", "failed", "skipped"};
  const Plan& plan = seen.plan;
  std::vector<std::string> failed;
  for (const Task& task : plan.tasks) {
    if (task.state == TaskState::failed) failed.push_back(task.spec.id);
  }
  const std::vector<std::string> blocked_ids = plan.dependants_of(failed);
  std::vector<std::string_view> statuses;
  for (const Task& task : plan.tasks) {
    std::string_view& status = statuses.emplace_back(kNames.at(std::to_underlying(task.state)));
    if (task.state == TaskState::running && !seen.is_running) status = "interrupted";
    if (task.state != TaskState::pending) continue;
    if (!plan.is_ready(task)) {
      if (std::ranges::binary_search(blocked_ids, task.spec.id)) status = "blocked";
    } else if (task.spec.is_for_caller() && !task.handed_back) {
      status = "waiting";
    }
  }
  return statuses;
}

std::string_view finished_status(const Plan& plan) {
  const auto is_undone = [](const Task& task) {
    return task.state == TaskState::skipped && (task.spec.is_for_caller() || task.outcome.error);
  };
  return std::ranges::any_of(plan.tasks, is_undone) ? "incomplete" : "completed";
}

// Builds a task's entry from texts of at most `longest` bytes.
struct TaskEntry {
  std::size_t longest = 0;
  Json json = Json::object();

  void add_text(const char* key, std::string_view text) {
    if (!text.empty() && longest > 0) json[key] = to_valid_utf8(truncate_middle(text, longest));
  }
  void add_list(const char* key, std::vector<std::string> items) {
    constexpr std::size_t kUsualItem = 40;
    items.resize(std::min(items.size(), longest / kUsualItem));
    if (!items.empty()) json[key] = paths_as_json(items);
  }

  void add_spec(const TaskSpec& spec) {
    add_text("description", spec.description);
    add_text("command", spec.command);
    add_text("check", spec.check);
    add_list("dependencies", spec.dependencies);
    std::vector<std::string> edited;
    for (const Edit& edit : spec.edits) {
      if (edited.empty() || edited.back() != edit.path) edited.push_back(edit.path);
    }
    add_list("files_to_edit", std::move(edited));
    if (spec.retries > 0) json["retries"] = spec.retries;
    if (spec.timeout != kDefaultTaskTimeout) json["timeout"] = to_milliseconds(spec.timeout) / 1000;
  }

  void add_outcome(const Outcome& outcome) {
    if (outcome.attempts == 0 || longest == 0) return;
    json.update({{"attempts", outcome.attempts},
                 {"execution_time", std::round(outcome.wall_ms) / 1000},
                 {"files_changed_count", outcome.files_changed_count},
                 {"snapshot", outcome.snapshot}});
    if (outcome.return_code)
      json.update({{"return_code", *outcome.return_code}, {"verdict", outcome.verdict}});
    if (outcome.error) add_text("error", outcome.error->describe());
    add_text("stdout", outcome.standard_output);
    add_text("stderr", outcome.standard_error);
    add_list("failing_tests", outcome.failing_tests);
    add_list("files_changed", outcome.files_changed);
    add_list("shadowed", outcome.shadowed);
  }
};

Json task_entries(const PlanWithStatus& seen, std::size_t longest) {
  // The first few tasks that need the caller's attention get a larger size budget.
  constexpr std::size_t kPriorityFactor = 16;
  int priority_slots = 3;
  const std::vector<std::string_view> statuses = task_statuses(seen);
  Json entries = Json::array();
  for (const Task& task : seen.plan.tasks) {
    const std::string_view status = statuses[entries.size()];
    const bool has_priority = (status == "failed" || status == "waiting") && priority_slots-- > 0;
    TaskEntry entry{.longest = has_priority ? std::max(longest * kPriorityFactor, kKiB) : longest};
    entry.json.update({{"id", task.spec.id}, {"status", status}});
    entry.add_spec(task.spec);
    entry.add_list("relevant_files", task.relevant_files);
    entry.add_text("note", task.note);
    entry.add_outcome(task.outcome);
    entries.push_back(std::move(entry.json));
  }
  return entries;
}

// Every line gets a label, so that task text cannot imitate the start of another task.
void add_block(std::string& text, std::string_view label, std::string_view block) {
  if (block.ends_with('\n')) block.remove_suffix(1);
  for (std::size_t start = 0; !block.empty() && start <= block.size();) {
    const std::size_t end = std::min(block.find('\n', start), block.size());
    text += cat("    ", label, ' ', printable(block.substr(start, end - start)), '\n');
    start = end + 1;
  }
}

}  // namespace

std::string_view status_of(const PlanWithStatus& seen) {
  const Plan& plan = seen.plan;
  if (seen.is_running) return "running";
  if (plan.is_finished()) return finished_status(plan);
  if (plan.is_rejected()) return "rejected";
  if (plan.awaits_approval()) return "awaiting_approval";
  if (plan.executing) return "interrupted";
  if (plan.cancelled) return "cancelled";
  if (plan.count(TaskState::failed) > 0) return "failed";
  const std::vector<std::string_view> statuses = task_statuses(seen);
  for (std::size_t index = 0; index < statuses.size(); ++index) {
    if (statuses[index] == "pending" && plan.is_ready(plan.tasks[index])) return "pending";
  }
  return "waiting";
}

std::string summary_of(const PlanWithStatus& seen) {
  constexpr std::size_t kMostNamed = 10;
  const Plan& plan = seen.plan;
  std::string text = cat(status_of(seen), ": ", plan.count(TaskState::done), " of ",
                         count_of(plan.tasks.size(), "task"), " done");
  const std::vector<std::string_view> statuses = task_statuses(seen);
  for (const char* status : {"running", "interrupted", "failed", "blocked", "waiting", "skipped"}) {
    std::vector<std::string_view> ids;
    for (std::size_t index = 0; index < statuses.size(); ++index) {
      if (statuses[index] == status) ids.push_back(plan.tasks[index].spec.id);
    }
    if (ids.size() > kMostNamed) {
      ids.resize(kMostNamed);
      ids.emplace_back("...");
    }
    if (!ids.empty()) text += cat("; ", status, ": ", join(ids, ", "));
  }
  return text;
}

Json public_json(const PlanWithStatus& seen, std::size_t budget) {
  const Plan& plan = seen.plan;
  Json json{{"plan_id", plan.id},
            {"workspace_id", plan.workspace_id},
            {"description", to_valid_utf8(truncate_middle(plan.description, kKiB))},
            {"created", format_time(plan.created)},
            {"edition", plan.edition},
            {"status", status_of(seen)},
            {"summary", summary_of(seen)},
            {"tasks_count", plan.tasks.size()},
            {"tasks_completed", plan.count(TaskState::done)},
            {"tasks_failed", plan.count(TaskState::failed)},
            {"tasks_skipped", plan.count(TaskState::skipped)}};
  if (!plan.warning.empty())
    json["warnings"] = Json::array({to_valid_utf8(truncate_middle(plan.warning, 2 * kKiB))});
  if (plan.is_rejected() && !plan.rejection.empty()) json["rejection"] = plan.rejection;
  constexpr std::size_t kShortestUseful = 64;
  for (std::size_t longest = budget;; longest = longest < kShortestUseful ? 0 : longest / 2) {
    json["tasks"] = task_entries(seen, longest);
    if (longest == 0 || dump_json(json).size() <= budget) return json;
  }
}

std::string text_for_review(const PlanWithStatus& seen) {
  const Plan& plan = seen.plan;
  std::string text =
      cat(plan.id, ", edition ", plan.edition, ", in the workspace ", plan.workspace_id, '\n');
  add_block(text, "#", plan.description);
  const std::vector<std::string_view> statuses = task_statuses(seen);
  for (std::size_t index = 0; const Task& task : plan.tasks) {
    const TaskSpec& spec = task.spec;
    text += cat('\n', spec.id, ": ", statuses[index++],
                spec.is_for_caller() ? ", left to the agent" : "",
                spec.dependencies.empty() ? "" : ", after " + join(spec.dependencies, ", "),
                spec.retries == 0 ? "" : cat(", up to ", spec.retries + 1, " attempts"), '\n');
    add_block(text, "#", spec.description);
    for (const Edit& edit : spec.edits) {
      text += cat(edit.old_text.empty() ? "    write " : "    edit ", printable(edit.path), '\n');
      add_block(text, "-", edit.old_text);
      add_block(text, "+", edit.new_text);
    }
    add_block(text, "$", spec.command);
    add_block(text, "check $", spec.check);
  }
  return text;
}

}  // namespace sandboxd::plans
