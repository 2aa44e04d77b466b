#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/fd.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

// Puts yes-or-no questions to the person at one client, by elicitation.
class ConsentDesk {
 public:
  [[nodiscard]] static bool can_ask(const Json& client_capabilities);

  // Before 2026-07-28: sends a request, and waits for its response or the call's cancellation, or
  // the hang-up of `socket`.
  Consent ask_and_wait(const std::function<void(const Json&)>& send, const Question& question,
                       int cancellation, int socket);
  void take_response(const Json& message);

  // Since then: the call ends with `interim_result`, and the client repeats it with the answer. The
  // state that it carries is a random token that works once, so there is nothing to forge.
  Consent ask_by_retry(const Json& params, const Question& question, Json& interim_result);

 private:
  struct Waiting {
    Fd answered;
    Json result;
  };

  std::mutex mutex_;
  std::map<std::string, Waiting> waiting_;
  // Tokens and their subjects. The newest is first.
  std::list<std::pair<std::string, std::string>> asked_;
};

}  // namespace sandboxd::mcp
