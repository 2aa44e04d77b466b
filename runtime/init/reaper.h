#pragma once

#include "init/confinement.h"

namespace sandboxd {

// The main loop of PID 1: forks a shepherd for each command, signals process trees, and reaps. It
// returns when the daemon closes the control socket, and the kernel then kills the whole namespace.
Result<> serve_as_reaper(const Fd& control, Confinement& confinement);

}  // namespace sandboxd
