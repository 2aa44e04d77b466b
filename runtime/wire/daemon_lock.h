// One daemon at a time may write to a state folder.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "base/locations.h"

namespace sandboxd {

// Nothing if another process has it. It lasts until the holder closes any descriptor of the file.
Result<std::optional<Fd>> try_daemon_lock(const Locations& locations);
// The socket cannot tell this: if systemd made it, its peer is systemd. It is 0 for a process of
// another PID namespace.
[[nodiscard]] std::optional<pid_t> daemon_lock_holder(const Locations& locations);

}  // namespace sandboxd
