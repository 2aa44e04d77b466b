#pragma once

#include "base/environment.h"
#include "policy/policy.h"

namespace sandboxd {

// Where a user's own git settings are.
struct GitUser {
  std::string home;
  // XDG_CONFIG_HOME and GIT_CONFIG_GLOBAL, or empty.
  std::string config_home;
  std::string global_config;
  RECORD(GitUser, home, config_home, global_config)
};

// The policy and environment of the client that a sandbox is built for.
struct Caller {
  Policy policy;
  std::string home;
  // Only the variables that the policy keeps.
  Environment environment;
  GitUser git_user;
  // The folder that the caller works in, as it spells it, if that is through a symlink.
  std::string entered_as;
  RECORD(Caller, policy, home, environment, git_user, entered_as)
};

}  // namespace sandboxd
