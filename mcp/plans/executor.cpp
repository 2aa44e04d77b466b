#include "mcp/plans/executor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "mcp/plans/attempt.h"
#include "mcp/plans/plan_view.h"

namespace sandboxd::plans {
namespace {

constexpr std::chrono::seconds kFirstBackOff{1};
constexpr std::chrono::seconds kLongestBackOff{30};
constexpr std::size_t kMostFilesKept = 50;

Result<Changes> changes_since(HeldPlan& held, const std::string& snapshot) {
  return call<Changes>(held.connection(),
                       ChangesRequest{.workspace_id = held.plan().workspace_id, .since = snapshot});
}

// The snapshot from before one task.
class Checkpoint {
 public:
  Checkpoint(HeldPlan& held, const Task& task)
      : connection_(held.connection()),
        plan_(held.plan()),
        name_(cat(plan_.id, '.', task.spec.id)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  // In the place of an earlier attempt's.
  [[nodiscard]] Result<> take() const {
    const auto taken = act(SnapshotAction::create, name_);
    if (taken) return {};
    if (taken.error().kind != ErrorKind::conflict) return fail(taken.error());
    TRY(act(SnapshotAction::remove, name_));
    TRY(act(SnapshotAction::create, name_));
    return {};
  }

  // The caller may have written files meanwhile, so what is undone is kept. Gives a note of that.
  [[nodiscard]] Result<std::string> roll_back(const Changes& changes) const {
    if (changes.empty()) return "it had changed no files";
    Result<Snapshots> kept = fail(ErrorKind::conflict, "");
    while (!kept && kept.error().kind == ErrorKind::conflict)
      kept = act(SnapshotAction::create, cat(plan_.id, "-undone-", ++plan_.rollbacks));
    TRY(in_context(kept, "it is not rolled back, since its files could not be kept first"));
    const Snapshots restored = TRY(act(SnapshotAction::restore, name_));
    return cat("it was rolled back, which emptied /tmp and home; the snapshot ", kept->name,
               " has the files as they were before that",
               restored.stopped.empty() ? "" : "; that ended " + join(restored.stopped, ", "));
  }

 private:
  [[nodiscard]] Result<Snapshots> act(SnapshotAction action, const std::string& name) const {
    return call<Snapshots>(connection_, SnapshotRequest{plan_.workspace_id, action, name});
  }

  const Fd& connection_;
  Plan& plan_;
  std::string name_;
};

std::vector<std::string> first_paths(const Changes& changes) {
  std::vector<std::string> paths;
  for (const Change& change : changes.listed) {
    if (paths.size() < kMostFilesKept) paths.push_back(change.path);
  }
  return paths;
}

Event event_of(const Task& task, std::string_view what) {
  const Outcome& outcome = task.outcome;
  const Json details{{"task", task.spec.id},
                     {"attempt", outcome.attempts},
                     {"failing_tests", outcome.failing_tests},
                     {"files_changed", outcome.files_changed_count}};
  return {.summary = cat("task ", task.spec.id, ' ', what,
                         outcome.error ? ": " + outcome.error->message : ""),
          .success = !outcome.error,
          .wall_ms = outcome.wall_ms,
          .details = dump_json(details)};
}

class Executor {
 public:
  Executor(HeldPlan& held, const Waiting& waiting)
      : held_(held), plan_(held.plan()), waiting_(waiting) {}

  Result<> run() {
    TRY(roll_back_interrupted(held_));
    if (!resumes_on_the_same_files()) reopen_closing_checks();
    plan_.stopped_at.clear();
    plan_.executing = true;
    TRY(held_.save({{.summary = cat("executing edition ", plan_.edition)}}));
    while (Task* task = cancelled() ? nullptr : next_task()) {
      tried_.insert(task->spec.id);
      TRY(in_context(run_task(*task), "task '", task->spec.id, "'"));
    }
    plan_.executing = false;
    plan_.cancelled = cancelled() && !plan_.is_finished();
    return held_.save({{.summary = summary_of({plan_}),
                        .success = plan_.count(TaskState::failed) == 0 && !plan_.cancelled}});
  }

 private:
  [[nodiscard]] bool cancelled() const { return is_readable(waiting_.cancellation); }

  void tell(const Task& task, std::string_view what) const {
    waiting_.on_progress(cat("task ", task.spec.id, " (", plan_.count(TaskState::done), " of ",
                             plan_.tasks.size(), " done): ", what));
  }

  [[nodiscard]] bool resumes_on_the_same_files() const {
    if (plan_.stopped_at.empty()) return false;
    const auto changes = changes_since(held_, plan_.stopped_at);
    return changes && changes->empty() && !changes->follows_source;
  }

  void reopen_closing_checks() {
    for (const Task& task : plan_.tasks) {
      if (task.is_closing_check && task.state == TaskState::done) tried_.erase(task.spec.id);
    }
    plan_.reopen_closing_checks();
  }

  // One that failed earlier comes last, since another may have been added to mend it.
  Task* next_task() {
    for (const TaskState state : {TaskState::pending, TaskState::failed}) {
      for (Task& task : plan_.tasks) {
        if (task.state == state && !tried_.contains(task.spec.id) && plan_.is_ready(task) &&
            (!task.spec.is_for_caller() || task.handed_back))
          return &task;
      }
    }
    return nullptr;
  }

  Result<> run_task(Task& task) {
    for (std::uint64_t attempt = 1;; ++attempt) {
      TRY(run_attempt(task, attempt));
      // Where no command ran, another try would end the same way.
      if (task.state != TaskState::failed || attempt > task.spec.retries ||
          !task.outcome.return_code)
        return {};
      const Millis pause = std::min(kFirstBackOff * (1 << (attempt - 1)), kLongestBackOff);
      tell(task, "trying again in " + format_duration(pause));
      if (wait_readable(waiting_.cancellation, Clock::now() + pause)) return {};
    }
  }

  Result<> run_attempt(Task& task, std::uint64_t number) {
    const Checkpoint checkpoint(held_, task);
    tell(task, "started");
    TRY(in_context(checkpoint.take(), "cannot take its snapshot"));
    task.state = TaskState::running;
    task.note.clear();
    task.outcome = {.attempts = number, .snapshot = checkpoint.name()};
    TRY(held_.save({event_of(task, "started")}));

    const Waiting forwarding{waiting_.cancellation,
                             [&](const std::string& text) { tell(task, text); }};
    Attempt attempt = TRY(attempt_task(held_.connection(), plan_.workspace_id, task, forwarding));
    Outcome& outcome = task.outcome = std::move(attempt.outcome);
    if (outcome.error) stop_leftovers(attempt.job_ids);
    const Changes changes = TRY(changes_since(held_, checkpoint.name()));
    outcome.files_changed_count = changes.count;
    outcome.files_changed = first_paths(changes);

    std::string_view ending = "is done";
    task.state = TaskState::done;
    if (outcome.error) {
      task.note = TRY(checkpoint.roll_back(changes));
      task.state = cancelled() ? TaskState::pending : TaskState::failed;
      ending = task.state == TaskState::pending ? "was cancelled" : "failed";
      if (task.state == TaskState::pending) plan_.stopped_at = checkpoint.name();
    }
    if (!outcome.error) task.edits_made = true;
    if (!outcome.error && !task.is_closing_check && changes.count > 0) reopen_closing_checks();
    tell(task, ending);
    return held_.save({event_of(task, ending)});
  }

  void stop_leftovers(const std::vector<std::string>& job_ids) const {
    for (const std::string& id : job_ids)
      best_effort(
          call<JobState>(held_.connection(), JobRequest{.job_id = id, .action = JobAction::stop}));
  }

  HeldPlan& held_;
  Plan& plan_;
  const Waiting& waiting_;
  std::set<std::string> tried_;
};

}  // namespace

Result<> roll_back_interrupted(HeldPlan& held) {
  Plan& plan = held.plan();
  plan.warning.clear();
  const auto task = std::ranges::find(plan.tasks, TaskState::running, &Task::state);
  if (task == plan.tasks.end()) return {};
  // This is refused while another plan runs in the workspace.
  TRY(held.save());
  const Checkpoint checkpoint(held, *task);
  const auto changes = changes_since(held, checkpoint.name());
  if (!changes && changes.error().kind != ErrorKind::not_found) return fail(changes.error());
  plan.warning = cat("task ", task->spec.id, " was interrupted, and ",
                     changes ? TRY(checkpoint.roll_back(*changes))
                             : "could not be rolled back, since its snapshot has been deleted");
  if (const std::vector<std::string> paths =
          changes ? first_paths(*changes) : std::vector<std::string>{};
      !paths.empty())
    plan.warning +=
        "; whoever wrote them, these are as they were before the task: " + join(paths, ", ");
  task->state = TaskState::pending;
  task->outcome = {};
  plan.stopped_at = checkpoint.name();
  return held.save({{.summary = plan.warning, .success = false}});
}

Result<> execute(HeldPlan& held, const Waiting& waiting) { return Executor(held, waiting).run(); }

}  // namespace sandboxd::plans
