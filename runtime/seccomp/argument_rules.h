#pragma once

#include "seccomp/bpf.h"
#include "seccomp/profile.h"

namespace sandboxd {

// Removes the rules with conditions from a profile, and returns BPF that decides their syscalls and
// falls through for all others. At most one rule per syscall stays in the profile.
//
// libseccomp merges such rules into a tree, in an order that it does not specify. Here a rule with
// no conditions goes first, as it does there, and of the others the strictest that matches decides.
[[nodiscard]] BpfProgram take_argument_rules(SeccompProfile& profile);

}  // namespace sandboxd
