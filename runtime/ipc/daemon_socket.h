#pragma once

#include <sys/socket.h>

#include "base/folder.h"
#include "policy/locations.h"

namespace sandboxd {

// Opens a folder for sockets or state, creating it if needed. It must belong to this user, and its
// mode is set to 0700.
Result<Folder> open_private_folder(const std::string& path);
// Replaces any stale socket, so the caller must hold the daemon's lock.
Result<Fd> listen_for_clients(const Locations& locations);
// ErrorKind::not_found when no daemon is running.
Result<Fd> connect_to_running_daemon(const Locations& locations);
[[nodiscard]] Failure daemon_is_silent();

Result<ucred> peer_of(const Fd& socket);

}  // namespace sandboxd
