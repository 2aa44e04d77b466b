#include "mcp/protocol/consent.h"

#include "base/names.h"
#include "mcp/protocol/json_rpc.h"

namespace sandboxd::mcp {
namespace {

constexpr const char* kField = "confirm";
constexpr std::size_t kMostAsked = 64;
constexpr std::size_t kTokenBytes = 16;
constexpr std::chrono::seconds kWaitingReportInterval{2};

// The form has a required field, because some clients accept an empty form without asking the user.
Json request_for(const Question& question) {
  const Json field{{"type", "boolean"}, {"title", question.label}};
  const Json schema{{"type", "object"}, {"properties", {{kField, field}}}, {"required", {kField}}};
  return {{"method", "elicitation/create"},
          {"params", {{"message", question.text}, {"requestedSchema", schema}}}};
}

Consent consent_in(const Json& result) {
  if (member(result, "action") == "cancel") return Consent::dismissed;
  const bool agreed =
      member(result, "action") == "accept" && member(member(result, "content"), kField) == true;
  return agreed ? Consent::given : Consent::refused;
}

}  // namespace

bool ConsentPrompter::can_ask(const Json& client_capabilities) {
  const Json& modes = member(client_capabilities, "elicitation");
  return modes.is_object() && (modes.contains("form") || !modes.contains("url"));
}

Consent ConsentPrompter::ask_and_wait(const std::function<void(const Json&)>& send,
                                      const Question& question, const Call& call, int socket) {
  auto event = make_event();
  if (!event) return Consent::cannot_ask;
  const std::string id = random_hex(kTokenBytes);
  std::array events{readable(event->get()), readable(call.cancellation),
                    pollfd{socket, POLLRDHUP, 0}};
  std::unique_lock lock(mutex_);
  waiting_[id].answered = std::move(*event);
  lock.unlock();

  Json request = request_for(question);
  request.update({{"jsonrpc", "2.0"}, {"id", id}});
  send(request);
  // Some clients give up on a call that has been silent for a while.
  bool stands = true;
  while (stands && !wait_for_any(events, Clock::now() + kWaitingReportInterval)) {
    call.report_progress("waiting for the user's answer");
    stands = !question.still_stands || question.still_stands();
  }

  lock.lock();
  const Json result = std::move(waiting_.extract(id).mapped().result);
  lock.unlock();
  if (stands && events[1].revents == 0)
    return result.is_null() ? Consent::cannot_ask : consent_in(result);
  send(
      {{"jsonrpc", "2.0"}, {"method", "notifications/cancelled"}, {"params", {{"requestId", id}}}});
  return Consent::dismissed;
}

void ConsentPrompter::take_response(const Json& message) {
  const std::scoped_lock lock(mutex_);
  const auto found = waiting_.find(text_member(message, "id"));
  if (found == waiting_.end()) return;
  found->second.result = member(message, "result");
  raise_event(found->second.answered);
}

Consent ConsentPrompter::ask_by_retry(const Json& params, const Question& question,
                                      Json& interim_result) {
  const std::scoped_lock lock(mutex_);
  const Json& response = member(member(params, "inputResponses"), kField);
  if (asked_.remove({text_member(params, "requestState"), question.subject}) > 0 &&
      response.is_object())
    return consent_in(response);
  asked_.emplace_front(random_hex(kTokenBytes), question.subject);
  if (asked_.size() > kMostAsked) asked_.pop_back();
  interim_result = {{"resultType", "input_required"},
                    {"inputRequests", {{kField, request_for(question)}}},
                    {"requestState", asked_.front().first}};
  return Consent::pending;
}

}  // namespace sandboxd::mcp
