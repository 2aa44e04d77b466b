#include "daemon/plan_requests.h"

#include <thread>

namespace sandboxd {
namespace {

// An edit holds a plan for a moment, and so does a client that has just been killed.
Result<PlanShelf::Hold> await_hold(PlanShelf& shelf, const std::string& id) {
  for (const auto deadline = Clock::now() + std::chrono::seconds(2); Clock::now() < deadline;) {
    if (PlanShelf::Hold hold = shelf.hold(id)) return hold;
    std::this_thread::sleep_for(Millis(5));
  }
  return fail(ErrorKind::conflict, id + " is running",
              "wait for it to stop, or cancel it through the server that runs it");
}

}  // namespace

Result<Reply> handle(Connection& connection, const ReadPlansRequest& request) {
  StoredPlans found;
  for (const auto& workspace : connection.daemon.workspaces.visible_to(connection.access)) {
    PlanShelf& shelf = workspace->plans();
    if (request.plan_id.empty()) {
      for (StoredPlan& plan : shelf.list())
        found.plans.emplace_back(std::move(plan)).workspace_id = workspace->id();
    } else if (shelf.has(request.plan_id)) {
      if (request.hold) connection.held = {workspace, TRY(await_hold(shelf, request.plan_id))};
      return StoredPlans{{TRY(shelf.read(request.plan_id))}};
    }
  }
  if (request.plan_id.empty()) return found;
  return fail(
      ErrorKind::not_found, cat("there is no plan '", request.plan_id.substr(0, 64), "'"),
      connection.access.ceiling
          ? "get_execution_history with the type 'plan' names them; each goes with its workspace"
          : "sandbox-ctl plan list shows them");
}

Result<Reply> handle(Connection& connection, SavePlanRequest& request) {
  Daemon& daemon = connection.daemon;
  const auto workspace = TRY(daemon.workspaces.find(request.plan.workspace_id, connection.access));
  request.plan.is_held = false;
  if (!connection.held.plan) {
    TRY(daemon.workspaces.check_room(workspace->record().owner));
    connection.held = {workspace, TRY(workspace->plans().add(request.plan))};
  } else if (connection.held.workspace == workspace && *connection.held.plan == request.plan.id) {
    TRY(workspace->plans().save(request.plan));
  } else {
    return fail(ErrorKind::conflict, "this connection does not hold that plan");
  }
  for (Event& event : request.events) {
    event.type = "plan";
    workspace->journal(std::move(event), connection.access.owner());
  }
  daemon.host.journal.flush();
  return Done{};
}

}  // namespace sandboxd
