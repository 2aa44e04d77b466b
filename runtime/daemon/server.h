#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// The main thread's loop. It accepts clients, each onto a thread, and starts the periodic work. It
// returns on SIGTERM or SIGINT, or when the daemon has been idle for long enough.
// A socket that the daemon does not own is left listening, for systemd to start the next daemon.
Result<> run_server(Daemon& daemon, Fd listener, bool owns_socket);

}  // namespace sandboxd
