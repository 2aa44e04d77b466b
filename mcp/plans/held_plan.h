#pragma once

#include "mcp/plans/plan.h"
#include "wire/messages.h"

namespace sandboxd::plans {

// A stored plan that nobody else can change, for as long as this lives. The hold is the
// connection's, so a process that is killed lets go too.
class HeldPlan {
 public:
  // Gives the plan its id, and stores it.
  static Result<HeldPlan> create(Fd connection, Plan plan);
  static Result<HeldPlan> take(Fd connection, const std::string& plan_id);

  [[nodiscard]] Plan& plan() { return plan_; }
  [[nodiscard]] const Fd& connection() const { return connection_; }
  // When it returns, the plan and the journal's entries would survive a kill.
  Result<> save(std::vector<Event> events = {});

  // A person's answer.
  struct Decision {
    // The one that they saw.
    std::uint64_t edition = 0;
    bool approves = false;
    std::string reason;
    // For the journal.
    std::string channel;
  };
  Result<> decide(const Decision& decision);

 private:
  HeldPlan(Fd connection, Plan plan) : connection_(std::move(connection)), plan_(std::move(plan)) {}

  Fd connection_;
  Plan plan_;
};

// A plan as it was last saved.
struct SeenPlan {
  Plan plan;
  bool is_running = false;

  static Result<SeenPlan> of(const StoredPlan& stored);
};

}  // namespace sandboxd::plans
