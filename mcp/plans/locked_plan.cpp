#include "mcp/plans/locked_plan.h"

#include "base/names.h"
#include "mcp/plans/plan_format.h"

namespace sandboxd::plans {
namespace {

// One plan at a time executes in a workspace, since a rollback undoes all that was written there.
constexpr const char* kExecutionLock = "executing";

Result<> lock_plan(const Fd& connection, const std::string& workspace_id,
                   const std::string& plan_id) {
  // An edit locks a plan for a moment, and so does a client that has just been killed.
  const LockRequest request{
      .workspace_id = workspace_id, .name = plan_id, .wait = std::chrono::seconds(2)};
  if (!TRY(call<LockState>(connection, request)).other_holder) return {};
  return fail(ErrorKind::conflict, plan_id + " is running",
              "wait for it to stop, or cancel it through the server that runs it");
}

Result<Plan> read_plan(const Fd& connection, const std::string& plan_id) {
  return TRY(PlanWithStatus::of(
                 plan_id, TRY(call<ClientFiles>(connection, ReadClientFilesRequest{plan_id}))))
      .plan;
}

}  // namespace

Result<PlanWithStatus> PlanWithStatus::of(const std::string& plan_id, const ClientFiles& found) {
  if (plan_id.empty() || found.files.empty()) {
    return fail(
        ErrorKind::not_found, cat("there is no plan '", plan_id.substr(0, 64), "'"),
        "get_execution_history with the type 'plan' names them; each goes with its workspace");
  }
  const ClientFile& file = found.files.front();
  auto plan = from_stored(file.content);
  if (const auto valid = plan ? validate(*plan) : fail(plan.error()); !valid) {
    return fail(ErrorKind::file_system, cat("cannot read ", file.id, ": ", valid.error().message),
                "if a newer version wrote it, upgrade; otherwise create the plan again");
  }
  const bool is_running = plan->executing && file.is_locked;
  return PlanWithStatus{std::move(*plan), is_running};
}

Result<LockedPlan> LockedPlan::create(Fd connection, Plan plan) {
  TRY(validate(plan));
  plan.id = random_handle("plan");
  plan.created = unix_milliseconds();
  TRY(lock_plan(connection, plan.workspace_id, plan.id));
  const std::string summary = cat("created with ", count_of(plan.tasks.size(), "task"),
                                  plan.description.empty() ? "" : ": ", plan.description);
  LockedPlan held(std::move(connection), std::move(plan));
  held.is_new_ = true;
  if (auto saved = held.save({{.summary = summary}}); !saved) {
    if (saved.error().error_number == EMLINK)
      saved.error().message = cat(held.plan_.workspace_id, " has ", kMostClientFiles, " plans");
    return fail(saved.error());
  }
  return held;
}

Result<LockedPlan> LockedPlan::take(Fd connection, const std::string& plan_id) {
  TRY(lock_plan(connection, TRY(read_plan(connection, plan_id)).workspace_id, plan_id));
  // It is read again, since it may have changed before the lock was taken.
  Plan plan = TRY(read_plan(connection, plan_id));
  LockedPlan held(std::move(connection), std::move(plan));
  if (held.plan_.awaits_approval()) held.asked_edition_ = held.plan_.edition;
  return held;
}

Result<> LockedPlan::lock_execution(bool locked) {
  if (has_execution_lock_ == locked) return {};
  const LockRequest request{.workspace_id = plan_.workspace_id,
                            .name = kExecutionLock,
                            .label = plan_.id,
                            .release = !locked};
  if (const auto other = TRY(call<LockState>(connection_, request)).other_holder) {
    return fail(ErrorKind::conflict, cat(*other, " is running in ", plan_.workspace_id),
                "wait for it to stop, or make this plan in a fork of the workspace");
  }
  has_execution_lock_ = locked;
  return {};
}

Result<> LockedPlan::save(std::vector<JournalEntry> entries) {
  for (JournalEntry& entry : entries) entry.summary = cat(plan_.id, ": ", entry.summary);
  SaveClientFileRequest request{
      .file = {.id = plan_.id, .workspace_id = plan_.workspace_id, .content = to_stored(plan_)},
      .is_new = is_new_,
      .journal_entries = std::move(entries)};
  const bool is_open = !plan_.is_finished() && !plan_.is_rejected();
  if (is_open) request.file.tags.emplace_back(kOpenTag);
  if (plan_.executing) request.file.tags.emplace_back(kRunningTag);
  if (is_open && plan_.awaits_approval() &&
      std::exchange(asked_edition_, plan_.edition) != plan_.edition)
    request.question = cat("May edition ", plan_.edition, " of ", plan_.id,
                           " run? See sandbox-ctl plan show ", plan_.id);

  if (plan_.executing) TRY(lock_execution(true));
  TRY(call<Done>(connection_, request));
  is_new_ = false;
  return lock_execution(plan_.executing);
}

Result<> LockedPlan::decide_and_tell(const Decision& decision) {
  TRY(decide(decision));
  // The call takes the lock at once.
  TRY(call<LockState>(
      connection_,
      LockRequest{.workspace_id = plan_.workspace_id, .name = plan_.id, .release = true}));
  TRY(call<Done>(connection_,
                 DecideRequest{plan_.workspace_id, kClientEntryType, {decision.approves}}));
  return {};
}

Result<> LockedPlan::decide(const Decision& decision) {
  if (decision.edition != plan_.edition) {
    return fail(ErrorKind::conflict,
                cat(plan_.id, " is at edition ", plan_.edition, ", not ", decision.edition),
                "it has been edited, so read it again");
  }
  plan_.approved_edition = decision.approves ? plan_.edition : 0;
  plan_.rejected_edition = decision.approves ? 0 : plan_.edition;
  plan_.rejection = decision.reason.substr(0, kKiB);
  return save(
      {{.summary = cat("edition ", plan_.edition, decision.approves ? " approved " : " rejected ",
                       decision.channel, decision.reason.empty() ? "" : ": ", decision.reason)}});
}

}  // namespace sandboxd::plans
