#pragma once

#include "init/confinement.h"
#include "ipc/command.h"

namespace sandboxd {

// A shepherd is the parent, session leader and subreaper of one command. Whatever the command
// forks stays its descendant, so one command can be killed whole and no other with it. It answers
// the command's seccomp notifications, and reports on `channel`. Call it in a fresh fork of init.
[[noreturn]] void run_shepherd(Fd channel, const std::optional<Terminal>& terminal,
                               Confinement& confinement);

}  // namespace sandboxd
