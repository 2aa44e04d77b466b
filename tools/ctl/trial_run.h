#pragma once

#include "base/environment.h"
#include "ipc/messages.h"

namespace sandboxd {

// The facts that a probe script collected inside a real sandbox.
struct TrialRun {
  Environment facts;
  Report report;
};

// Runs the probe script in a sandbox with an empty project.
Result<TrialRun> try_sandbox(const Fd& daemon, const Caller& caller);

}  // namespace sandboxd
