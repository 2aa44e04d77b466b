#pragma once

#include "base/environment.h"
#include "policy/policy.h"

namespace sandboxd {

// On whose terms a sandbox is built.
struct Caller {
  Policy policy;
  std::string home;
  // Only the variables that the policy keeps.
  Environment environment;
  RECORD(Caller, policy, home, environment)
};

}  // namespace sandboxd
