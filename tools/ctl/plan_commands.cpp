#include <nlohmann/json.hpp>

#include "cli/program.h"
#include "mcp/plans/plan_view.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct PlanOptions {
  bool json = false;
  std::string plan_id;
  std::optional<std::string> edition;
  std::optional<std::string> reason;
};

Result<plans::PlanWithStatus> read_plan(const Locations& locations, const std::string& id) {
  if (id.empty()) return invalid("the plan's id is empty", "sandbox-ctl plan list shows them");
  auto plan =
      plans::PlanWithStatus::of(id, TRY(ask<ClientFiles>(locations, ReadClientFilesRequest{id})));
  if (!plan && plan.error().kind == ErrorKind::not_found)
    plan.error().remedy = "sandbox-ctl plan list shows them";
  return plan;
}

Result<int> list_plans(const Locations& locations, const PlanOptions& options) {
  std::vector<plans::PlanWithStatus> all;
  for (const ClientFile& stored :
       TRY(ask<ClientFiles>(locations, ReadClientFilesRequest{})).files) {
    auto seen = read_plan(locations, stored.id);
    if (seen) all.push_back(std::move(*seen));
    if (!seen) print_note(seen.error().describe());
  }
  std::ranges::sort(all, {}, [](const plans::PlanWithStatus& seen) { return seen.plan.created; });
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"PLAN", "WORKSPACE", "STATUS", "DONE", "DESCRIPTION"}};
  for (const plans::PlanWithStatus& seen : all) {
    const plans::Plan& plan = seen.plan;
    listed.push_back(plans::public_json(seen, 0));
    listed.back().erase("tasks");
    rows.push_back({plan.id, plan.workspace_id, std::string(plans::status_of(seen)),
                    cat(plan.count(plans::TaskState::done), '/', plan.tasks.size()),
                    plan.description.substr(0, 80)});
  }
  print_listing(options.json, {{"plans", listed}}, rows);
  return 0;
}

Result<int> show_plan(const Locations& locations, const PlanOptions& options) {
  const plans::PlanWithStatus seen = TRY(read_plan(locations, options.plan_id));
  if (options.json) {
    print_listing(true, plans::public_json(seen, kLargestFrame), {});
    return 0;
  }
  print(cat(plans::text_for_review(seen), '\n', plans::summary_of(seen), '\n'));
  if (seen.plan.awaits_approval())
    print_note(cat("to approve exactly this: sandbox-ctl plan approve ", seen.plan.id,
                   " --edition ", seen.plan.edition));
  return 0;
}

template <bool Approves>
Result<int> decide_plan(const Locations& locations, const PlanOptions& options) {
  const std::uint64_t edition = TRY(number_of(
      "--edition", options.edition, TRY(read_plan(locations, options.plan_id)).plan.edition));
  auto held = TRY(plans::LockedPlan::take(TRY(connect_to_daemon(locations)), options.plan_id));
  TRY(held.decide_and_tell({edition, Approves, options.reason.value_or(""), "with sandbox-ctl"}));
  // Print what was approved, because the plan may have been edited since the user read it.
  if (Approves && !options.edition) print(plans::text_for_review({held.plan()}));
  print_note(cat("edition ", edition, " of ", options.plan_id,
                 Approves ? " is approved" : " is rejected"));
  return 0;
}

}  // namespace

void add_plan_commands(Commands& commands) {
  auto& options = commands.options<PlanOptions>();
  CommandLine& group = commands.root().subcommand("plan", "Read, approve or reject task plans");
  const auto add = [&](std::string_view name, const char* summary, auto* action) -> CommandLine& {
    CommandLine& command = commands.on(group.subcommand(name, summary), action, options);
    if (name != "list") command.required("PLAN", options.plan_id, "The plan's id");
    return command;
  };
  add("list", "List the plans of all workspaces", list_plans)
      .flag("--json", options.json, "Print JSON");
  add("show", "Print all that a plan would run", show_plan)
      .flag("--json", options.json, "Print JSON");
  add("approve", "Let a plan run, until it is edited", decide_plan<true>)
      .value("--edition", "N", options.edition, "Only if it is still the edition that you read");
  add("reject", "Keep a plan from running, until it is edited", decide_plan<false>)
      .value("--reason", "TEXT", options.reason, "What to tell the agent");
  commands.on(group, list_plans, options);
}

}  // namespace sandboxd
