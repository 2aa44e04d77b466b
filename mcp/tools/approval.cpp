#include "mcp/tools/approval.h"

#include "mcp/tools/conventions.h"

namespace sandboxd::mcp {

PersonsAnswer ask_person(DaemonLink& link, const Call& call, std::optional<Question> question,
                         const Approval& approval) {
  constexpr Millis kOneWait{2000};
  PersonsAnswer answer;
  const auto stands = [&](Millis wait = {}, bool withdraws = false) {
    ApprovalState state = link.ask<ApprovalState>({}, ApprovalRequest{approval, wait, withdraws})
                              .value_or(ApprovalState{});
    answer.waits_on_page = state.is_page_open && !state.decision && !withdraws;
    answer.decision = std::move(state.decision);
    return !answer.decision;
  };
  if (!stands()) return answer;
  if (question) {
    question->still_stands = stands;
    answer.consent = call.ask_person(*question);
  }
  if (answer.decision || answer.consent == Consent::pending) return answer;
  if (answer.consent == Consent::given || answer.consent == Consent::refused) {
    stands({}, true);
    return answer;
  }
  for (const Clock::time_point deadline = Clock::now() + kLongestWait;
       answer.waits_on_page && Clock::now() < deadline && !is_readable(call.cancellation);
       stands(kOneWait))
    call.report_progress("waiting for the user's answer on the review page");
  return answer;
}

}  // namespace sandboxd::mcp
