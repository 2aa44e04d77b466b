#pragma once

#include "init/confinement.h"

namespace sandboxd {

// The life of PID 1: fork a shepherd for each command, signal trees of processes, and reap. It
// returns when the daemon's end closes, and the kernel then kills the whole namespace.
Result<> serve_as_reaper(const Fd& control, Confinement& confinement);

}  // namespace sandboxd
