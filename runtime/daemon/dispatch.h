#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// Serves one client's requests, until it leaves or the daemon stops.
void serve_connection(Daemon& daemon, Fd socket);

}  // namespace sandboxd
