#pragma once

#include "policy/bpf.h"
#include "policy/seccomp_profile.h"

namespace sandboxd {

// Takes the rules with conditions out of a profile, and gives BPF that decides their syscalls and
// runs on for all others. At most one rule for each syscall is left.
//
// libseccomp merges such rules into a tree, in an order that it does not specify. Here a rule with
// no conditions goes first, as it does there, and of the others the strictest that matches decides.
[[nodiscard]] BpfProgram take_argument_rules(SeccompProfile& profile);

}  // namespace sandboxd
