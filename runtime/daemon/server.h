#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// The event loop: accepts clients, each onto a thread, and keeps house. Returns on SIGTERM or
// SIGINT, or when the daemon has been idle for long enough.
// A socket that it does not own is left listening, for systemd to start the next daemon.
Result<> serve(Daemon& daemon, Fd listener, bool owns_socket);

}  // namespace sandboxd
