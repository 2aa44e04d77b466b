#pragma once

#include <set>

#include "base/error.h"

namespace sandboxd {

// The daemon's part of a delegated cgroup v2 subtree. `path`/daemon holds the daemon and every
// init, and each sandbox gets a sibling cgroup.
struct CgroupTree {
  std::string path;
  std::set<std::string> controllers;
};

// `setting` is the configuration's `cgroup`. This moves the calling process, so call it before any
// thread or child starts. An error explains why the supervisor must enforce the limits instead.
Result<CgroupTree> claim_cgroup_tree(const std::string& setting);

}  // namespace sandboxd
