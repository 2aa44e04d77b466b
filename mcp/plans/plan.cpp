#include "mcp/plans/plan.h"

#include <algorithm>
#include <set>

#include "base/names.h"
#include "ipc/command.h"
#include "mcp/plans/plan_format.h"

namespace sandboxd::plans {
namespace {

// The plan's id, a task's id and a suffix must fit in a snapshot's name.
constexpr std::size_t kLongestTaskId = 40;
// A plan and its tasks' output must fit in one message.
constexpr std::size_t kLargestPlan = kMiB;

bool is_settled(const Task& task) {
  return task.state == TaskState::done || task.state == TaskState::skipped;
}

Result<> validate_task(const Plan& plan, const TaskSpec& spec) {
  if (spec.is_for_caller() && spec.description.empty()) {
    return invalid("it has no command, no edits and no description",
                   "give a command to run, or describe the work that you will do yourself");
  }
  for (const std::string* script : {&spec.command, &spec.check}) {
    if (script->size() > kLongestArgument)
      return invalid("a command is longer than 128K", "write it to a file with an edit");
    if (script->contains('\0')) return invalid("a command cannot hold a NUL");
  }
  for (const Edit& edit : spec.edits) {
    if (edit.path.empty() || edit.path.contains('\0'))
      return invalid("the path of an edit is empty, or holds a NUL");
  }
  if (spec.retries > kMostRetries) return invalid(cat("retries can be at most ", kMostRetries));
  if (spec.timeout <= Millis(0))
    return invalid("the timeout must be longer than 0", "leave it out for the default");
  for (const std::string& dependency : spec.dependencies) {
    if (plan.find(dependency) != nullptr) continue;
    std::vector<std::string_view> ids;
    ids.reserve(plan.tasks.size());
    for (const Task& task : plan.tasks) ids.push_back(task.spec.id);
    return invalid(cat("it depends on '", dependency.substr(0, 64), "', and no task has that id"),
                   suggest(dependency, ids, "add that task, or drop the dependency"));
  }
  return {};
}

Result<> refuse_cycles(const Plan& plan, const std::string& id, std::vector<std::string>& path,
                       std::set<std::string>& cleared) {
  if (cleared.contains(id)) return {};
  if (const auto start = std::ranges::find(path, id); start != path.end()) {
    return invalid(cat("the dependencies form a cycle: ",
                       join(std::span(start, path.end()), " -> "), " -> ", id),
                   "drop one of them");
  }
  path.push_back(id);
  for (const std::string& dependency : plan.find(id)->spec.dependencies)
    TRY(refuse_cycles(plan, dependency, path, cleared));
  path.pop_back();
  cleared.insert(id);
  return {};
}

auto* find_in(auto& tasks, std::string_view id) {
  const auto found = std::ranges::find_if(tasks, [&](auto& task) { return task.spec.id == id; });
  return found == tasks.end() ? nullptr : &*found;
}

}  // namespace

const Task* Plan::find(std::string_view task_id) const { return find_in(tasks, task_id); }
Task* Plan::find(std::string_view task_id) { return find_in(tasks, task_id); }

std::size_t Plan::count(TaskState state) const {
  return static_cast<std::size_t>(std::ranges::count(tasks, state, &Task::state));
}

bool Plan::is_finished() const { return std::ranges::all_of(tasks, is_settled); }

bool Plan::is_ready(const Task& task) const {
  return std::ranges::all_of(task.spec.dependencies,
                             [&](const std::string& other) { return is_settled(*find(other)); });
}

void Plan::reopen_closing_checks() {
  for (Task& task : tasks) {
    if (task.is_closing_check && task.state == TaskState::done) task.state = TaskState::pending;
  }
}

std::vector<std::string> Plan::dependants_of(std::vector<std::string> ids) const {
  std::set<std::string> found;
  while (!ids.empty()) {
    const std::string needed = std::move(ids.back());
    ids.pop_back();
    for (const Task& task : tasks) {
      if (std::ranges::count(task.spec.dependencies, needed) > 0 &&
          found.insert(task.spec.id).second)
        ids.push_back(task.spec.id);
    }
  }
  return {found.begin(), found.end()};
}

Result<> validate(const Plan& plan) {
  if (plan.tasks.size() > kMostTasks) {
    return invalid(cat("a plan can have ", kMostTasks, " tasks, and this has ", plan.tasks.size()),
                   "split it into several");
  }
  for (const Task& task : plan.tasks) {
    const std::string& id = task.spec.id;
    TRY(in_context(check_name(id, kLongestTaskId), "a task's id"));
    if (plan.find(id) != &task)
      return invalid(cat("two tasks have the id '", id, "'"), "rename one");
    TRY(in_context(validate_task(plan, task.spec), "task '", id, "'"));
  }
  std::size_t size = plan.description.size();
  for (const Task& task : plan.tasks) size += stored_size(task.spec);
  if (size > kLargestPlan) {
    return invalid(cat("the plan is larger than ", format_size(kLargestPlan)),
                   "write large files with write_file, or split the plan");
  }
  std::vector<std::string> path;
  std::set<std::string> cleared;
  for (const Task& task : plan.tasks) TRY(refuse_cycles(plan, task.spec.id, path, cleared));
  return {};
}

}  // namespace sandboxd::plans

namespace sandboxd {}  // namespace sandboxd
