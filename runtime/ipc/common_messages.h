// Messages that both the daemon and its workers send.
#pragma once

#include <string>

#include "base/record.h"

namespace sandboxd {

// A line of progress, or a warning that should not wait for the reply.
struct Notice {
  std::string text;
  RECORD(Notice, text)
};

struct Done {
  RECORD(Done)
};

}  // namespace sandboxd
