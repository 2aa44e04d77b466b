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

// Asks the user of one client yes-or-no questions, through MCP elicitation.
class ConsentPrompter {
 public:
  [[nodiscard]] static bool can_ask(const Json& client_capabilities);

  // For protocol versions before 2026-07-28. Sends a request, and waits until it is answered, the
  // call is cancelled, or `socket` hangs up.
  Consent ask_and_wait(const std::function<void(const Json&)>& send, const Question& question,
                       const Call& call, int socket);
  void take_response(const Json& message);

  // For 2026-07-28 and later. The call ends with `interim_result`, and the client repeats it with
  // the answer. The request state is a random single-use token, so it cannot be forged.
  Consent ask_by_retry(const Json& params, const Question& question, Json& interim_result);

 private:
  struct PendingQuestion {
    Fd answered;
    Json result;
  };

  std::mutex mutex_;
  std::map<std::string, PendingQuestion> waiting_;
  // The outstanding tokens, each with its question's subject. Newest first.
  std::list<std::pair<std::string, std::string>> asked_;
};

}  // namespace sandboxd::mcp
