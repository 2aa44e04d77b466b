// Only one daemon at a time may write to a state folder or serve a socket. The folder and the
// socket each have a lock, because clients with different XDG_STATE_HOME still share the socket.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "policy/locations.h"

namespace sandboxd {

// These are fcntl locks: closing any descriptor of a lock file releases the process's lock on it.
using DaemonLocks = std::vector<Fd>;

// Returns nullopt if another process holds either lock.
Result<std::optional<DaemonLocks>> try_daemon_locks(const Locations& locations);
// Returns the daemon's pid, or 0 if it is in another PID namespace. The socket cannot give the pid:
// if systemd created the socket, its peer is systemd.
[[nodiscard]] std::optional<pid_t> daemon_lock_holder(const Locations& locations);

}  // namespace sandboxd
