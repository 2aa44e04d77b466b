#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/lease.h"
#include "ipc/question_messages.h"
#include "telemetry/event_bus.h"

namespace sandboxd {

// Carries fronts' questions to the review page, and its decisions back. Safe from any thread.
class Approvals {
 public:
  explicit Approvals(EventBus& events) : events_(events) {}

  // A page counts as open for as long as the result is held.
  Lease open_page();
  ApprovalState ask(const EventOrigin& origin, const ApprovalRequest& request);
  void decide(const DecideRequest& request);
  [[nodiscard]] std::vector<Approval> waiting();

 private:
  struct Entry {
    Approval approval;
    EventOrigin origin;
    Clock::time_point expires;
    std::optional<Decision> decision;
  };

  std::list<Entry>::iterator find(const std::string& workspace_id, const std::string& kind);
  void announce(EventType type, const Entry& entry);

  EventBus& events_;
  std::mutex mutex_;
  std::condition_variable decided_;
  Lease::Observer pages_;
  std::list<Entry> entries_;
};

}  // namespace sandboxd
