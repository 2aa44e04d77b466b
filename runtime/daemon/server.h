#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// The event loop: accepts clients, each onto a thread, and keeps house. Returns on SIGTERM or
// SIGINT, or when the daemon has been idle for long enough.
Result<> serve(Daemon& daemon, Fd listener);

}  // namespace sandboxd
