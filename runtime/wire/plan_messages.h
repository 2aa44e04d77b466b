// The daemon keeps each workspace's plans where no workload can reach them. It does not read them.
#pragma once

#include "wire/history_messages.h"

namespace sandboxd {

struct StoredPlan {
  std::string id;
  std::string workspace_id;
  std::string content;
  // Work is left in it.
  bool is_open = false;
  // Of a workspace's plans that are held, one at most is, since a rollback undoes all that was
  // written meanwhile.
  bool is_running = false;
  // A connection holds it.
  bool is_held = false;
  RECORD(StoredPlan, id, workspace_id, content, is_open, is_running, is_held)
};

// StoredPlans.
struct ReadPlansRequest {
  // Empty for all, without their content.
  std::string plan_id;
  // Until this connection closes, no other can hold or save the plan.
  bool hold = false;
  RECORD(ReadPlansRequest, plan_id, hold)
};

struct StoredPlans {
  std::vector<StoredPlan> plans;
  RECORD(StoredPlans, plans)
};

// Saves the plan that the connection holds. If it holds none, the plan is new, and then held: Done.
struct SavePlanRequest {
  StoredPlan plan;
  // For the journal.
  std::vector<Event> events;
  RECORD(SavePlanRequest, plan, events)
};

}  // namespace sandboxd
