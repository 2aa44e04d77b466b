#include "mcp/plans/revision.h"

#include <tuple>

namespace sandboxd::plans {
namespace {

Result<Task*> task_named(Plan& plan, const std::string& id) {
  if (Task* task = plan.find(id)) return task;
  return fail(ErrorKind::not_found, cat(plan.id, " has no task '", id.substr(0, 64), "'"),
              "update_task_plan with only the plan_id lists them");
}

// Also reopens the task's finished dependants, whose results are stale once it runs again.
void reopen(Plan& plan, Task& task) {
  task.state = TaskState::pending;
  task.handed_back = false;
  task.note.clear();
  task.outcome = {};
  for (const std::string& id : plan.dependants_of({task.spec.id})) {
    Task& dependant = *plan.find(id);
    if (dependant.state != TaskState::done) continue;
    dependant.state = TaskState::pending;
    dependant.outcome = {};
  }
}

// Adds or replaces a task. Returns false if nothing changed.
bool put_task(Plan& plan, const TaskSpec& spec) {
  Task* task = plan.find(spec.id);
  if (task == nullptr) {
    plan.tasks.push_back({.spec = spec});
    return true;
  }
  const TaskSpec old = std::exchange(task->spec, spec);
  if (old.edits != spec.edits) task->edits_made = false;
  if (std::tie(old.edits, old.command, old.check) != std::tie(spec.edits, spec.command, spec.check))
    reopen(plan, *task);
  return old != spec;
}

Result<> skip_task(Task& task) {
  if (task.state == TaskState::done)
    return fail(ErrorKind::conflict, cat("task '", task.spec.id, "' is done already"));
  task.state = TaskState::skipped;
  return {};
}

Result<> hand_back(Plan& plan, Task& task) {
  if (!task.spec.is_for_caller()) {
    return invalid(cat("task '", task.spec.id, "' is done only when its own work passes"),
                   "execute the plan, or skip the task");
  }
  if (task.state == TaskState::done) return {};
  reopen(plan, task);
  task.handed_back = true;
  plan.reopen_closing_checks();
  if (task.spec.check.empty() && plan.is_ready(task)) task.state = TaskState::done;
  return {};
}

}  // namespace

Result<std::vector<std::string>> revise(Plan& plan, const Revision& revision) {
  std::vector<std::string> changes;
  for (const TaskSpec& spec : revision.tasks) {
    const bool is_new = plan.find(spec.id) == nullptr;
    if (put_task(plan, spec)) changes.push_back(cat(is_new ? "added " : "edited ", spec.id));
  }
  TRY(validate(plan));
  for (const std::string& id : revision.retry) {
    reopen(plan, *TRY(task_named(plan, id)));
    changes.push_back("reopened " + id);
  }
  for (const std::string& id : revision.skip) {
    TRY(skip_task(*TRY(task_named(plan, id))));
    changes.push_back("skipped " + id);
  }
  bool alters_what_runs = !changes.empty();
  for (const std::string& id : revision.complete) {
    Task& task = *TRY(task_named(plan, id));
    alters_what_runs = alters_what_runs || task.state == TaskState::skipped;
    TRY(hand_back(plan, task));
    changes.push_back("handed back " + id);
  }
  if (alters_what_runs) ++plan.edition;
  if (!changes.empty()) plan.cancelled = false;
  return changes;
}

}  // namespace sandboxd::plans
