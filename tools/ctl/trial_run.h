#pragma once

#include "base/environment.h"
#include "wire/messages.h"

namespace sandboxd {

// What a shell found when it looked around a real sandbox.
struct TrialRun {
  Environment facts;
  Report report;
};

// In an empty project.
Result<TrialRun> try_sandbox(const Fd& daemon, const Caller& caller);

}  // namespace sandboxd
