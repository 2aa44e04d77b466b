// One daemon at a time may write to a state folder, or serve a socket. Each has a lock, since
// clients that disagree about XDG_STATE_HOME still share the socket.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "base/locations.h"

namespace sandboxd {

// They last until the holder closes any descriptor of their files.
using DaemonLocks = std::vector<Fd>;

// Nothing if another process has one.
Result<std::optional<DaemonLocks>> try_daemon_locks(const Locations& locations);
// The socket cannot tell this: if systemd made it, its peer is systemd. It is 0 for a process of
// another PID namespace.
[[nodiscard]] std::optional<pid_t> daemon_lock_holder(const Locations& locations);

}  // namespace sandboxd
