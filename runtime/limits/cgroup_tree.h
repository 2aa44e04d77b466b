#pragma once

#include <set>

#include "base/error.h"

namespace sandboxd {

// The daemon's part of a delegated cgroup v2 subtree: `path`/daemon holds it and every init, and
// each sandbox gets a sibling of that.
struct CgroupTree {
  std::string path;
  std::set<std::string> controllers;
};

// `setting` is the configuration's `cgroup`. Moves this process, so call it before any thread or
// child starts. The error says why limits fall to the supervisor.
Result<CgroupTree> claim_cgroup_tree(const std::string& setting);

}  // namespace sandboxd
