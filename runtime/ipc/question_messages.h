// Hosts that wait for a person's answer.
#pragma once

#include "ipc/event_messages.h"

namespace sandboxd {

inline constexpr const char* kHostQuestion = "host";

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

// The reply is HostQuestions.
struct HostQuestionsRequest {
  RECORD(HostQuestionsRequest)
};

struct HostQuestions {
  std::vector<HostQuestion> waiting;
  RECORD(HostQuestions, waiting)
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
