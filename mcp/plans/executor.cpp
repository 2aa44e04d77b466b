#include "mcp/plans/executor.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "base/json.h"
#include "mcp/plans/attempt.h"
#include "mcp/plans/forks.h"
#include "mcp/plans/plan_view.h"

namespace sandboxd::plans {
namespace {

constexpr std::chrono::seconds kFirstBackOff{1};
constexpr std::chrono::seconds kLongestBackOff{30};
constexpr std::size_t kMostFilesKept = 50;

Result<Changes> changes_since(LockedPlan& held, const std::string& snapshot) {
  return call<Changes>(held.connection(),
                       ChangesRequest{.workspace_id = held.plan().workspace_id, .since = snapshot});
}

// The snapshot that is taken before a task runs.
class Checkpoint {
 public:
  Checkpoint(LockedPlan& held, const Task& task)
      : connection_(held.connection()),
        plan_(held.plan()),
        name_(cat(plan_.id, '.', task.spec.id)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  // Replaces the snapshot of an earlier attempt, if there is one.
  [[nodiscard]] Result<> take() const {
    const auto taken = act(SnapshotAction::create, name_);
    if (taken) return {};
    if (taken.error().kind != ErrorKind::conflict) return fail(taken.error());
    TRY(act(SnapshotAction::remove, name_));
    TRY(act(SnapshotAction::create, name_));
    return {};
  }

  // The caller may have written files meanwhile, so the current files are saved in another snapshot
  // first. Returns a note that says so.
  [[nodiscard]] Result<std::string> roll_back(const Changes& changes) const {
    if (changes.empty()) return "it had changed no files";
    const auto keep = [&] {
      return act(SnapshotAction::create, cat(plan_.id, "-undone-", ++plan_.rollbacks));
    };
    Result<Snapshots> kept = keep();
    while (!kept && kept.error().kind == ErrorKind::conflict) kept = keep();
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

JournalEntry event_of(const Task& task, std::string_view what) {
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
  Executor(LockedPlan& held, const WaitOptions& waiting, const Parallelism& parallelism)
      : held_(held), plan_(held.plan()), waiting_(waiting), parallelism_(parallelism) {}

  Result<> run() {
    TRY(roll_back_interrupted(held_));
    if (!resumes_on_the_same_files()) reopen_closing_checks();
    plan_.stopped_at.clear();
    plan_.executing = true;
    TRY(held_.save({{.summary = cat("executing edition ", plan_.edition)}}));
    for (std::vector<Task*> tasks; !cancelled() && !(tasks = take_next_tasks()).empty();)
      TRY(tasks.size() == 1 ? run_task(*tasks.front()) : run_in_forks(tasks));
    plan_.executing = false;
    plan_.cancelled = cancelled() && !plan_.is_finished();
    return held_.save({{.summary = summary_of({plan_}),
                        .success = plan_.count(TaskState::failed) == 0 && !plan_.cancelled}});
  }

 private:
  [[nodiscard]] bool cancelled() const { return is_readable(waiting_.cancellation); }

  void report_progress(const Task& task, std::string_view what) const {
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

  // Tasks that failed earlier run last, because a new task may have been added to fix them.
  std::vector<Task*> take_next_tasks() {
    std::vector<Task*> tasks;
    for (const TaskState state : {TaskState::pending, TaskState::failed}) {
      for (Task& task : plan_.tasks) {
        const bool can_run = task.state == state && !tried_.contains(task.spec.id) &&
                             plan_.is_ready(task) &&
                             (!task.spec.is_for_caller() || task.handed_back);
        // A closing check must see all other work.
        if (!can_run || tasks.size() == std::max<std::size_t>(parallelism_.connections.size(), 1) ||
            (!tasks.empty() && tasks.front()->is_closing_check != task.is_closing_check))
          continue;
        tasks.push_back(&task);
        tried_.insert(task.spec.id);
      }
      if (!tasks.empty()) break;
    }
    return tasks;
  }

  Result<> run_task(Task& task) {
    TRY(in_context(run_attempt(task, 1), "task '", task.spec.id, "'"));
    return retry(task);
  }

  Result<> retry(Task& task) {
    // If no command ran, a retry would fail the same way.
    for (std::uint64_t done = 1;
         task.state == TaskState::failed && done <= task.spec.retries && task.outcome.return_code;
         ++done) {
      const Millis pause = std::min(kFirstBackOff * (1 << (done - 1)), kLongestBackOff);
      report_progress(task, "trying again in " + format_duration(pause));
      if (wait_readable(waiting_.cancellation, Clock::now() + pause)) break;
      TRY(in_context(run_attempt(task, done + 1), "task '", task.spec.id, "'"));
    }
    return {};
  }

  Result<> run_in_forks(const std::vector<Task*>& tasks) {
    std::vector<JournalEntry> entries;
    for (Task* task : tasks) {
      if (!make_fork(held_.connection(), plan_, *task)) continue;
      task->state = TaskState::running;
      task->note.clear();
      entries.push_back(event_of(*task, "started in " + task->outcome.fork));
    }
    TRY(held_.save(std::move(entries)));

    std::vector<Result<Attempt>> attempts(tasks.size(), invalid("it has no fork"));
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      if (tasks[index]->outcome.fork.empty()) continue;
      threads.emplace_back([this, &task = *tasks[index], &attempt = attempts[index],
                            &connection = parallelism_.connections[index]] {
        report_progress(task, "started");
        attempt = attempt_in(connection, task.outcome.fork, task);
      });
    }
    threads.clear();
    for (std::size_t index = 0; index < tasks.size(); ++index)
      TRY(take_from_fork(*tasks[index], attempts[index]));
    return {};
  }

  Result<> take_from_fork(Task& task, const Result<Attempt>& attempt) {
    if (attempt && counts_from_fork(held_.connection(), *attempt)) {
      task.outcome = attempt->outcome;
      if (task.outcome.error) {
        remove_fork(held_.connection(), task);
        task.note = "it ran in a fork, which was dropped";
        TRY(conclude(task));
        return retry(task);
      }
      if (TRY(in_context(merge_fork(task), "task '", task.spec.id, "'"))) return conclude(task);
    }
    remove_fork(held_.connection(), task);
    task.state = TaskState::pending;
    task.outcome = {};
    TRY(held_.save({event_of(task, "cannot be taken from a fork")}));
    return cancelled() ? Result<>() : run_task(task);
  }

  // False if its changes conflict with those of an earlier task.
  Result<bool> merge_fork(Task& task) {
    const Checkpoint checkpoint(held_, task);
    TRY(in_context(checkpoint.take(), "cannot take its snapshot"));
    task.outcome.snapshot = checkpoint.name();
    TRY(held_.save());
    const Updated merged = TRY(call<Updated>(
        held_.connection(),
        MergeRequest{.from = task.outcome.fork, .into = plan_.workspace_id, .is_last = true}));
    if (!merged.conflicts.empty()) return false;
    remove_fork(held_.connection(), task);
    note_changes(task, TRY(changes_since(held_, checkpoint.name())));
    return true;
  }

  [[nodiscard]] Result<Attempt> attempt_in(const Fd& connection, const std::string& workspace_id,
                                           const Task& task) const {
    return attempt_task(
        connection, workspace_id, task,
        {waiting_.cancellation, [&](const std::string& text) { report_progress(task, text); }});
  }

  static void note_changes(Task& task, const Changes& changes) {
    task.outcome.files_changed_count = changes.count;
    task.outcome.files_changed = first_paths(changes);
  }

  Result<> run_attempt(Task& task, std::uint64_t number) {
    const Checkpoint checkpoint(held_, task);
    report_progress(task, "started");
    TRY(in_context(checkpoint.take(), "cannot take its snapshot"));
    task.state = TaskState::running;
    task.note.clear();
    task.outcome = {.attempts = number, .snapshot = checkpoint.name()};
    TRY(held_.save({event_of(task, "started")}));

    Attempt attempt = TRY(attempt_in(held_.connection(), plan_.workspace_id, task));
    task.outcome = std::move(attempt.outcome);
    if (task.outcome.error) stop_leftovers(attempt.job_ids);
    const Changes changes = TRY(changes_since(held_, checkpoint.name()));
    note_changes(task, changes);
    if (task.outcome.error) task.note = TRY(checkpoint.roll_back(changes));
    return conclude(task);
  }

  Result<> conclude(Task& task) {
    const Outcome& outcome = task.outcome;
    std::string_view ending = "is done";
    task.state = TaskState::done;
    if (outcome.error) {
      task.state = cancelled() ? TaskState::pending : TaskState::failed;
      ending = task.state == TaskState::pending ? "was cancelled" : "failed";
      if (task.state == TaskState::pending) plan_.stopped_at = outcome.snapshot;
    }
    if (!outcome.error) task.edits_made = true;
    if (!outcome.error && !task.is_closing_check && outcome.files_changed_count > 0)
      reopen_closing_checks();
    report_progress(task, ending);
    return held_.save({event_of(task, ending)});
  }

  void stop_leftovers(const std::vector<std::string>& job_ids) const {
    for (const std::string& id : job_ids)
      best_effort(
          call<JobState>(held_.connection(), JobRequest{.job_id = id, .action = JobAction::stop}));
  }

  LockedPlan& held_;
  Plan& plan_;
  const WaitOptions& waiting_;
  const Parallelism& parallelism_;
  std::set<std::string> tried_;
};

}  // namespace

Result<> roll_back_interrupted(LockedPlan& held) {
  Plan& plan = held.plan();
  plan.warning.clear();
  for (Task& forked : plan.tasks) {
    if (forked.outcome.fork.empty()) continue;
    remove_fork(held.connection(), forked);
    // With no snapshot, nothing of it has reached the workspace.
    if (!forked.outcome.snapshot.empty()) continue;
    forked.state = TaskState::pending;
    forked.outcome = {};
  }
  const auto task = std::ranges::find(plan.tasks, TaskState::running, &Task::state);
  if (task == plan.tasks.end()) return {};
  // The save fails while another plan is running in the workspace.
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

Result<> execute(LockedPlan& held, const WaitOptions& waiting, const Parallelism& parallelism) {
  return Executor(held, waiting, parallelism).run();
}

}  // namespace sandboxd::plans
