// What waits for a person's answer.
#pragma once

#include "ipc/event_messages.h"
#include "ipc/workspace_messages.h"

namespace sandboxd {

inline constexpr const char* kHostQuestion = "host";
inline constexpr const char* kApplyQuestion = "apply";

struct HostQuestion {
  EventOrigin origin;
  std::string host;
  // Milliseconds since 1970. The answer is no from then on.
  std::int64_t expires = 0;
  RECORD(HostQuestion, origin, host, expires)

  // What an answer names: the workspace, or the run if there is none.
  [[nodiscard]] const std::string& id() const {
    return origin.workspace_id.empty() ? origin.run_id : origin.workspace_id;
  }
};

// What a front asks the person at the review page to approve. A workspace has one of each kind.
struct Approval {
  std::string workspace_id;
  // kApplyQuestion, or kClientEntryType for a plan.
  std::string kind;
  // Says just what is asked, so that no answer passes to another question.
  std::string subject;
  // For an apply. Empty means all.
  std::vector<std::string> paths;
  RECORD(Approval, workspace_id, kind, subject, paths)
};

// The page has already done what the person agreed to.
struct Decision {
  bool agrees = false;
  std::string reason;
  std::optional<Applied> applied;
  RECORD(Decision, agrees, reason, applied)
};

// Puts the approval to the person, unless it is waiting already. The reply is ApprovalState, when
// there is a decision or no page is open, or after `wait`.
struct ApprovalRequest {
  Approval approval;
  Millis wait{0};
  bool withdraws = false;
  RECORD(ApprovalRequest, approval, wait, withdraws)
};

struct ApprovalState {
  bool is_page_open = false;
  // It is given only once.
  std::optional<Decision> decision;
  RECORD(ApprovalState, is_page_open, decision)
};

// Answers the workspace's approval of this kind, if one waits. A narrowed connection is refused.
// The reply is Done.
struct DecideRequest {
  std::string workspace_id;
  std::string kind;
  Decision decision;
  RECORD(DecideRequest, workspace_id, kind, decision)
};

// The reply is Waiting.
struct WaitingRequest {
  RECORD(WaitingRequest)
};

struct Waiting {
  std::vector<HostQuestion> hosts;
  // Empty for a narrowed connection.
  std::vector<Approval> approvals;
  RECORD(Waiting, hosts, approvals)
};

// Opens a host for a workspace or a run, or refuses it. A narrowed connection can only answer a
// question that waits. The reply is Answered.
struct AnswerRequest {
  std::string id;
  // HOST[:PORT]
  std::string host;
  bool allows = false;
  RECORD(AnswerRequest, id, host, allows)
};

struct Answered {
  // The project, or empty.
  std::string source;
  // In normal form.
  std::string host;
  RECORD(Answered, source, host)
};

}  // namespace sandboxd
