#include "mcp/tools/plan_runs.h"

#include <deque>
#include <thread>

#include "mcp/plans/executor.h"
#include "mcp/plans/plan_view.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kPlanBudget = 26 * kKiB;
constexpr std::size_t kMostPlansAtOnce = 16;
constexpr std::size_t kMostUnreported = 64;
constexpr Millis kReportInterval{100};

std::string next_step(std::string_view status) {
  if (status == "running") return "follow it with manage_job, or call execute_task_plan again";
  if (status == "waiting")
    return "do each waiting task with the other tools, name it in 'complete' of update_task_plan, "
           "and execute the plan again";
  if (status == "failed")
    return "mend the cause, or edit or skip the task with update_task_plan, and execute the plan "
           "again";
  if (status == "incomplete")
    return "a task that failed, or was left to you, has been skipped, and is not done";
  if (status == "rejected") return "ask the user what they want changed";
  return status == "completed" ? "" : "call execute_task_plan";
}

std::optional<Error> failure_in(const plans::PlanWithStatus& seen) {
  constexpr std::size_t kMostNamed = 5;
  const auto& tasks = seen.plan.tasks;
  const std::string_view status = plans::status_of(seen);
  if (status == "cancelled" || status == "interrupted")
    return Error{ErrorKind::execution, cat("the plan was ", status), "execute it again to go on"};
  if (status != "failed") return std::nullopt;
  const auto task = std::ranges::find(tasks, plans::TaskState::failed, &plans::Task::state);
  Error error = task->outcome.error.value_or(Error{})
                    .while_doing(cat("task '", task->spec.id, "' failed"))
                    .with_remedy(next_step(status));
  if (const auto& tests = task->outcome.failing_tests; !tests.empty())
    error.message +=
        cat("; failing: ", join(std::span(tests).first(std::min(tests.size(), kMostNamed)), ", "));
  return error;
}

}  // namespace

struct PlanRuns::Run {
  Fd cancellation;
  Fd ended;
  std::mutex mutex;
  std::deque<std::string> unreported;
  // Set before `ended` is raised.
  Result<> outcome;

  void execute(plans::LockedPlan held, const plans::Parallelism& parallelism) {
    const auto note = [this](const std::string& text) {
      const std::scoped_lock lock(mutex);
      unreported.push_back(text);
      if (unreported.size() > kMostUnreported) unreported.pop_front();
    };
    outcome = plans::execute(held, {cancellation.get(), note}, parallelism);
  }

  void report_to(const Call& call) {
    std::unique_lock lock(mutex);
    const std::deque<std::string> texts = std::exchange(unreported, {});
    lock.unlock();
    for (const std::string& text : texts) call.report_progress(text);
  }
};

ToolResult plan_result(const plans::PlanWithStatus& seen) {
  ToolResult result{plans::public_json(seen, kPlanBudget)};
  if (const std::string next = next_step(plans::status_of(seen)); !next.empty())
    result.data["next_step"] = next;
  if (seen.is_running) result.data["job_id"] = seen.plan.id;
  return result;
}

std::shared_ptr<PlanRuns::Run> PlanRuns::find(const std::string& plan_id) {
  const std::scoped_lock lock(mutex_);
  const auto found = runs_.find(plan_id);
  return found == runs_.end() ? nullptr : found->second.lock();
}

Result<std::shared_ptr<PlanRuns::Run>> PlanRuns::start(plans::LockedPlan held,
                                                       std::size_t parallel) {
  // The connections are made here, since the thread may outlast the link.
  plans::Parallelism parallelism;
  while (parallel > 1 && parallelism.connections.size() < parallel)
    parallelism.connections.push_back(TRY(link_.borrow()));
  auto run = std::make_shared<Run>(TRY(make_event()), TRY(make_event()));
  const std::scoped_lock lock(mutex_);
  std::erase_if(runs_, [](const auto& entry) { return entry.second.expired(); });
  if (runs_.size() >= kMostPlansAtOnce) {
    return fail(ErrorKind::resource_limit, cat(kMostPlansAtOnce, " plans are running already"),
                "wait for one to stop");
  }
  runs_[held.plan().id] = run;
  std::thread([run, held = std::move(held), parallelism = std::move(parallelism)]() mutable {
    run->execute(std::move(held), parallelism);
    raise_event(run->ended);
  }).detach();
  return run;
}

Result<plans::PlanWithStatus> PlanRuns::read(const Call& call, const std::string& plan_id) {
  if (plan_id.empty()) return invalid("the plan_id is empty", "create_task_plan gives one");
  return plans::PlanWithStatus::of(
      plan_id, TRY(link_.ask<ClientFiles>(call, ReadClientFilesRequest{plan_id})));
}

Result<> PlanRuns::await(const Call& call, Run& run, Millis wait) {
  for (const Clock::time_point deadline = Clock::now() + wait; Clock::now() < deadline;) {
    std::array events{readable(run.ended.get()), readable(call.cancellation)};
    wait_for_any(events, std::min(deadline, Clock::now() + kReportInterval));
    run.report_to(call);
    if (events[0].revents != 0) return run.outcome;
    if (events[1].revents != 0) return fail(ErrorKind::execution, "the call was cancelled");
  }
  return {};
}

Result<ToolResult> PlanRuns::outcome_of(const Call& call, const std::string& plan_id) {
  const plans::PlanWithStatus seen = TRY(read(call, plan_id));
  ToolResult result = plan_result(seen);
  result.error = failure_in(seen);
  return result;
}

Result<ToolResult> PlanRuns::execute(const Call& call, const std::string& plan_id,
                                     std::size_t parallel,
                                     const std::function<Result<plans::LockedPlan>()>& take) {
  std::shared_ptr<Run> run = find(plan_id);
  if (!run || is_readable(run->ended.get())) run = TRY(start(TRY(take()), parallel));
  const auto ended = await(call, *run, kLongestWait);
  if (is_readable(call.cancellation)) raise_event(run->cancellation);
  if (!ended && ended.error().kind == ErrorKind::disconnected)
    return fail(
        ended.error().with_remedy("execute the plan again; finished tasks are not repeated"));
  TRY(ended);
  return outcome_of(call, plan_id);
}

Result<ToolResult> PlanRuns::follow(const Call& call, const std::string& plan_id, Millis wait) {
  if (const auto run = find(plan_id)) TRY(await(call, *run, wait));
  return outcome_of(call, plan_id);
}

Result<ToolResult> PlanRuns::cancel(const Call& call, const std::string& plan_id) {
  if (const auto run = find(plan_id)) {
    raise_event(run->cancellation);
    TRY(await(call, *run, kLongestWait));
    return plan_result(TRY(read(call, plan_id)));
  }
  const plans::PlanWithStatus seen = TRY(read(call, plan_id));
  if (!seen.is_running) return plan_result(seen);
  return fail(ErrorKind::conflict,
              plan_id + " is being executed by another server, or for another key",
              "cancel it there");
}

}  // namespace sandboxd::mcp
