#pragma once

#include <sys/types.h>

#include <vector>

namespace sandboxd {

[[nodiscard]] std::vector<pid_t> children_of(pid_t parent);

// Returns the roots and their descendants, each parent before its children. The walk is capped,
// because a process tree can grow as fast as it is read.
[[nodiscard]] std::vector<pid_t> descendants_of(std::vector<pid_t> roots);

}  // namespace sandboxd
