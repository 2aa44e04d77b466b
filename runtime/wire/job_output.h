// What a client makes of a job that has ended.
#pragma once

#include "wire/messages.h"

namespace sandboxd {

struct JobOutput {
  std::string standard_output;
  std::string standard_error;
};

// All that the daemon has kept of its streams, where the state has only an excerpt.
Result<JobOutput> whole_output(const Fd& connection, const JobState& job);
[[nodiscard]] Error failure_of(const Report& report);

}  // namespace sandboxd
