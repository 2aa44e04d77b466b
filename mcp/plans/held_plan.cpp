#include "mcp/plans/held_plan.h"

#include "base/names.h"
#include "wire/client.h"
#include "wire/stored.h"

namespace sandboxd::plans {

Result<SeenPlan> SeenPlan::of(const StoredPlan& stored) {
  auto plan = decode_record<Plan>(stored.content);
  if (const auto valid = plan ? validate(*plan) : fail(plan.error()); !valid) {
    return fail(ErrorKind::file_system, cat("cannot read ", stored.id, ": ", valid.error().message),
                "if a newer version wrote it, upgrade; otherwise create the plan again");
  }
  const bool is_running = plan->executing && stored.is_held;
  return SeenPlan{std::move(*plan), is_running};
}

Result<HeldPlan> HeldPlan::create(Fd connection, Plan plan) {
  TRY(validate(plan));
  plan.id = random_id("plan");
  plan.created = unix_milliseconds();
  HeldPlan held(std::move(connection), std::move(plan));
  TRY(held.save(
      {{.summary = cat("created with ", count_of(held.plan_.tasks.size(), "task"),
                       held.plan_.description.empty() ? "" : ": ", held.plan_.description)}}));
  return held;
}

Result<HeldPlan> HeldPlan::take(Fd connection, const std::string& plan_id) {
  const StoredPlans found =
      TRY(call<StoredPlans>(connection, ReadPlansRequest{.plan_id = plan_id, .hold = true}));
  return HeldPlan(std::move(connection), TRY(SeenPlan::of(found.plans.at(0))).plan);
}

Result<> HeldPlan::save(std::vector<Event> events) {
  for (Event& event : events) event.summary = cat(plan_.id, ": ", event.summary);
  TRY(call<Done>(connection_,
                 SavePlanRequest{.plan = {.id = plan_.id,
                                          .workspace_id = plan_.workspace_id,
                                          .content = encode_record(plan_),
                                          .is_open = !plan_.is_finished() && !plan_.is_rejected(),
                                          .is_running = plan_.executing},
                                 .events = std::move(events)}));
  return {};
}

Result<> HeldPlan::decide(const Decision& decision) {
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
