#pragma once

#include "mcp/tools/daemon_link.h"

namespace sandboxd::mcp {

struct PersonsAnswer {
  // What the client answered.
  Consent consent = Consent::cannot_ask;
  // Set if the person has answered elsewhere, and has done there what they agreed to.
  std::optional<Decision> decision;
  // The review page shows the question, and nobody has answered in time.
  bool waits_on_page = false;
};

// Asks through the client and on the review page at once. The first answer holds. With no
// `question`, only the page is asked.
PersonsAnswer ask_person(DaemonLink& link, const Call& call, std::optional<Question> question,
                         const Approval& approval);

}  // namespace sandboxd::mcp
