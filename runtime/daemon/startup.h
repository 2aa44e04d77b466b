#pragma once

#include "ipc/daemon_lock.h"

namespace sandboxd {

// Resets what the daemon inherited from its first client: signal settings, soft limits, affinity,
// umask and folder. All signals stay blocked, in every thread, and are read from a descriptor.
Result<> reset_process_state();

// The listener that systemd has passed, if it has.
Result<Fd> take_activated_socket(const Locations& locations);

// The locks that make this the one daemon. Nothing, if another is serving.
Result<std::optional<DaemonLocks>> become_the_daemon(const Locations& locations, bool activated);

}  // namespace sandboxd
