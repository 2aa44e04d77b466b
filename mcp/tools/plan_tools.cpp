#include "client/workspace_json.h"
#include "mcp/analysis/program.h"
#include "mcp/plans/derivation.h"
#include "mcp/plans/executor.h"
#include "mcp/plans/plan_view.h"
#include "mcp/plans/revision.h"
#include "mcp/tools/approval.h"
#include "mcp/tools/plan_runs.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

using plans::LockedPlan;
using plans::Plan;
using plans::TaskSpec;

// A client may truncate a longer question, and the user must see everything that they approve.
constexpr std::size_t kLongestQuestion = 8 * kKiB;

std::vector<std::string> strings_in(const Json& object, const char* name) {
  return object.value(name, std::vector<std::string>{});
}

// For a task that is already in the plan, omitted members keep their values.
Result<std::vector<TaskSpec>> specs_in(const Json& tasks, const Plan& plan) {
  std::vector<TaskSpec> specs;
  for (const Json& given : tasks) {
    std::string id = given.value("id", "");
    for (std::size_t number = plan.tasks.size() + specs.size() + 1; id.empty(); ++number) {
      if (plan.find(cat("task_", number)) == nullptr &&
          std::ranges::count(specs, cat("task_", number), &TaskSpec::id) == 0)
        id = cat("task_", number);
    }
    if (std::ranges::count(specs, id, &TaskSpec::id) > 0)
      return invalid(cat("two tasks have the id '", id.substr(0, 64), "'"), "rename or merge them");
    const plans::Task* known = plan.find(id);
    TaskSpec& spec = specs.emplace_back(known != nullptr ? known->spec : TaskSpec{.id = id});
    spec.description = given.value("description", spec.description);
    spec.command = trim(given.value("command", spec.command));
    spec.check = trim(given.value("check", spec.check));
    spec.dependencies = given.value("dependencies", spec.dependencies);
    spec.retries = given.value("retries", spec.retries);
    spec.timeout = seconds_argument(given, "timeout", spec.timeout);
    if (given.contains("edits")) spec.edits.clear();
    for (const Json& edit : member(given, "edits")) {
      if (edit.contains("old_text") && text_member(edit, "old_text").empty())
        return invalid(cat("task '", spec.id, "': old_text is empty"),
                       "give text that is in the file, or leave it out to replace the whole file");
      spec.edits.push_back({path_from_text(edit["path"].get<std::string>()),
                            edit.value("old_text", ""), edit["new_text"]});
    }
  }
  return specs;
}

Result<ToolResult> create_plan(DaemonLink& link, const Call& call, const ToolOptions& options) {
  Plan plan{.workspace_id = TRY(link.workspace_of(call)),
            .description = std::string(trim(call.arguments.value("task_description", ""))),
            .needs_approval = options.require_approval};
  for (TaskSpec& spec : TRY(specs_in(member(call.arguments, "tasks"), plan)))
    plan.tasks.push_back({.spec = std::move(spec)});
  Json warnings;
  if (plan.tasks.empty()) {
    if (plan.description.empty())
      return invalid("there is nothing to plan", "give a task_description, or tasks");
    const Json found = TRY(analyze(link, call, {.about = plan.description})).data;
    if (!found.contains("analysis"))
      return fail(
          ErrorKind::timeout, "the project is still being analysed",
          cat("wait for ", text_member(found, "job_id"), " with manage_job, and try again"));
    plan.tasks = plans::derive_tasks(plan.description, found["analysis"], options.has_network);
    warnings = member(found, "warnings");
    if (plan.find("test") == nullptr)
      warnings.push_back(
          "no test command was found, so nothing checks the work; add a task that does");
  }
  LockedPlan held = TRY(LockedPlan::create(TRY(link.borrow()), std::move(plan)));
  ToolResult result = plan_result({held.plan()});
  if (!warnings.empty()) result.data["warnings"] = std::move(warnings);
  return result;
}

Result<ToolResult> update_plan(PlanRuns& runs, const Call& call) {
  const Json& given = call.arguments;
  const std::string id = given["plan_id"];
  plans::Revision revision{.skip = strings_in(given, "skip"),
                           .complete = strings_in(given, "complete"),
                           .retry = strings_in(given, "retry")};
  if (given.value("cancel", false)) TRY(runs.cancel(call, id));
  const plans::PlanWithStatus seen = TRY(runs.read(call, id));
  if (member(given, "tasks").empty() && revision.skip.empty() && revision.complete.empty() &&
      revision.retry.empty())
    return plan_result(seen);
  if (seen.is_running)
    return fail(ErrorKind::conflict, id + " is running",
                "wait for it to stop, or add cancel: true");

  LockedPlan held = TRY(LockedPlan::take(TRY(runs.link().borrow()), id));
  TRY(plans::roll_back_interrupted(held));
  held.plan().executing = false;
  revision.tasks = TRY(specs_in(member(given, "tasks"), held.plan()));
  const std::vector<std::string> changes = TRY(plans::revise(held.plan(), revision));
  TRY(changes.empty() ? held.save() : held.save({{.summary = join(changes, ", ")}}));
  return plan_result({held.plan()});
}

// Asks the user to approve this edition of the plan. Returns nullopt if they do, and otherwise the
// result that refuses the call.
Result<std::optional<ToolResult>> ask_for_approval(DaemonLink& link, const Call& call,
                                                   const Plan& plan) {
  const std::string review = plans::text_for_review({plan});
  const Question question{.text = "Run this plan in the sandbox?\n\n" + review,
                          .label = "Run the plan",
                          .subject = cat(plan.id, ' ', plan.edition)};
  const PersonsAnswer answer =
      plan.is_rejected()
          ? PersonsAnswer{}
          : ask_person(link, call,
                       review.size() > kLongestQuestion ? std::nullopt : std::optional(question),
                       {plan.workspace_id, kClientEntryType, question.subject});
  const Consent consent = answer.decision ? Consent::dismissed : answer.consent;
  // The stored plan says what was decided elsewhere.
  Plan now = TRY(plans::PlanWithStatus::of(
                     plan.id, TRY(link.ask<ClientFiles>(call, ReadClientFilesRequest{plan.id}))))
                 .plan;
  if (now.approved_edition == plan.edition && !now.is_rejected() && consent != Consent::pending)
    return std::nullopt;
  now.needs_approval = now.needs_approval || plan.needs_approval;
  if (consent == Consent::given || consent == Consent::refused) {
    LockedPlan held = TRY(LockedPlan::take(TRY(link.borrow()), plan.id));
    TRY(held.decide({.edition = plan.edition,
                     .approves = consent == Consent::given,
                     .channel = "through the client"}));
    if (consent == Consent::given) return std::nullopt;
    now = held.plan();
  }
  ToolResult result = plan_result({now});
  result.data.erase("next_step");
  const std::string command =
      cat("sandbox-ctl plan approve ", plan.id, " --edition ", plan.edition);
  // Some clients decline a question without showing it, so a rejection has it too.
  result.data["approve_command"] = command;
  if (now.is_rejected()) {
    result.error = Error{
        ErrorKind::security,
        cat("the user has rejected this plan", now.rejection.empty() ? "" : ": ", now.rejection),
        "ask what they want changed; an edited plan is put to them again"};
    return result;
  }
  result.error = Error{ErrorKind::security, "a person must approve this plan before it runs",
                       cat("ask the user to read it with sandbox-ctl plan show ", plan.id,
                           ", and then to run: ", command)};
  return result;
}

Result<ToolResult> execute_plan(PlanRuns& runs, const Call& call, const ToolOptions& options) {
  const std::string id = call.arguments["plan_id"];
  const std::uint64_t parallel = call.arguments.value("parallel", std::uint64_t{1});
  if (parallel == 0 || parallel > plans::kMostParallel)
    return invalid(cat("parallel: it must be from 1 to ", plans::kMostParallel));
  if (parallel > 1 && options.has_image)
    return invalid("parallel: changes to an image's system cannot be merged", "leave it out");
  plans::PlanWithStatus seen = TRY(runs.read(call, id));
  if (seen.plan.is_finished()) return plan_result(seen);
  const auto is_held_back = [&](Plan& plan) {
    // The plan may have been created by another server that does not require approval.
    plan.needs_approval = plan.needs_approval || options.require_approval;
    return plan.awaits_approval() || plan.is_rejected();
  };
  if (!seen.is_running && is_held_back(seen.plan)) {
    if (auto refusal = TRY(ask_for_approval(runs.link(), call, seen.plan)))
      return std::move(*refusal);
  }
  return runs.execute(call, id, parallel, [&]() -> Result<LockedPlan> {
    LockedPlan held = TRY(LockedPlan::take(TRY(runs.link().borrow()), id));
    if (!is_held_back(held.plan())) return held;
    return fail(ErrorKind::conflict, id + " has changed since it was approved", "execute it again");
  });
}

Parameter tasks_parameter(std::string description) {
  using enum ParameterType;
  const Parameter edits{
      .name = "edits",
      .type = objects,
      .description = "Made before the command.",
      .members = {{"path", string, "From the project's top folder.", true},
                  {"old_text", string,
                   "Text that occurs exactly once. Leave it out to write the whole file."},
                  {"new_text", string, "What takes its place.", true}}};
  return {
      .name = "tasks",
      .type = objects,
      .description = std::move(description),
      .members = {
          {"id", string, "A short name; by default task_1, task_2 and so on."},
          {"description", string, "What it is for."},
          {"command", string,
           "A shell command. With no command and no edits, the task waits for you to do it."},
          edits,
          {"check", string, "A shell command that must pass too, after the rest."},
          {"dependencies", strings, "The ids of the tasks that must be done first."},
          {"retries", integer, "Further attempts after a failure, at most 10; none by default."},
          {"timeout", number, "Seconds for one attempt; 600 by default."}}};
}

}  // namespace

void add_plan_tools(Tools& tools, const std::shared_ptr<PlanRuns>& runs,
                    const ToolOptions& options) {
  using enum ParameterType;
  const Parameter plan_id{"plan_id", string, "What create_task_plan gave.", true};
  // A plan already knows its workspace, but callers pass workspace_id to every tool.
  const Parameter workspace{.name = "workspace_id",
                            .description = "Not needed: a plan stays in its workspace.",
                            .aliases = {"session_id"}};
  tools.push_back({
      .name = "create_task_plan",
      .toolset = "plans",
      .description =
          "Stores a plan, and runs nothing. Give the tasks, or only a description: then "
          "the project's own commands install it and take a baseline, one task waits for "
          "you to do the work, and closing checks follow.",
      .parameters = {{.name = "task_description",
                      .description = "What is to be achieved.",
                      .aliases = {"description"}},
                     tasks_parameter("The tasks, at most 100."),
                     workspace_parameter()},
      .handler = [runs, options](Call& call) { return create_plan(runs->link(), call, options); },
  });
  tools.push_back({
      .name = "update_task_plan",
      .toolset = "plans",
      .description =
          "Edits, adds, skips or hands back a plan's tasks, or with only a plan_id shows "
          "it. All but a hand-back void an approval.",
      .parameters =
          {plan_id,
           tasks_parameter("Tasks to add. One with a known id changes the members given."),
           {"complete", strings, "Waiting tasks that you have done. Their checks still run."},
           {"skip", strings, "Tasks to pass over. They do not count as done."},
           {"retry", strings,
            "Done or skipped tasks to run again, with the commands that depend on them."},
           {"cancel", boolean, "First stop the plan if it runs, and roll back its task."},
           workspace},
      .handler = [runs](Call& call) { return update_plan(*runs, call); },
  });
  tools.push_back({
      .name = "execute_task_plan",
      .toolset = "plans",
      .description =
          "Runs a plan's unfinished tasks in dependency order, each after a snapshot. A "
          "task that fails is rolled back, which ends the workspace's processes, and "
          "blocks its dependants; the result has its output, the files that it changed "
          "and the failing tests. Call it again to go on. After 45 s it returns a job_id "
          "and carries on.",
      .parameters = {plan_id,
                     {"parallel", integer,
                      "How many independent tasks may run at once, each in a fork with its own "
                      "/tmp and network; 1 by default."},
                     workspace},
      .handler = [runs, options](Call& call) { return execute_plan(*runs, call, options); },
  });
}

}  // namespace sandboxd::mcp
