#pragma once

#include <sys/types.h>

#include <vector>

namespace sandboxd {

[[nodiscard]] std::vector<pid_t> children_of(pid_t parent);

// The roots too, and each parent before its children. It is bounded, against a tree that grows as
// fast as it is read.
[[nodiscard]] std::vector<pid_t> descendants_of(std::vector<pid_t> roots);

}  // namespace sandboxd
