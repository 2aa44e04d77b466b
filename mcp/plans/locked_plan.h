#pragma once

#include "client/client.h"
#include "mcp/plans/plan.h"

namespace sandboxd::plans {

// A stored plan that nobody else can change while this exists. The lock belongs to the connection,
// so a process that is killed releases it too.
class LockedPlan {
 public:
  // Gives the plan its id, and stores it.
  static Result<LockedPlan> create(Fd connection, Plan plan);
  static Result<LockedPlan> take(Fd connection, const std::string& plan_id);

  [[nodiscard]] Plan& plan() { return plan_; }
  [[nodiscard]] const Fd& connection() const { return connection_; }

  // When it returns, the plan and the journal's entries would survive a kill. Saving a plan that is
  // executing fails while another plan executes in the same workspace.
  Result<> save(std::vector<JournalEntry> entries = {});

  // A person's answer.
  struct Decision {
    // The edition that they saw.
    std::uint64_t edition = 0;
    bool approves = false;
    std::string reason;
    // How they answered, for the journal.
    std::string channel;
  };
  Result<> decide(const Decision& decision);
  // The same, for a person's own program. It also wakes a call that waits for the answer.
  Result<> decide_and_tell(const Decision& decision);

 private:
  LockedPlan(Fd connection, Plan plan)
      : connection_(std::move(connection)), plan_(std::move(plan)) {}
  Result<> lock_execution(bool locked);

  Fd connection_;
  Plan plan_;
  bool is_new_ = false;
  bool has_execution_lock_ = false;
  // The last edition for which subscribers were told that a person must answer.
  std::uint64_t asked_edition_ = 0;
};

// A plan as it was last saved.
struct PlanWithStatus {
  Plan plan;
  bool is_running = false;

  // `found` is the reply to a ReadClientFilesRequest for this id.
  static Result<PlanWithStatus> of(const std::string& plan_id, const ClientFiles& found);
};

}  // namespace sandboxd::plans
