#include "ipc/daemon_lock.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "ipc/daemon_socket.h"

namespace sandboxd {
namespace {

constexpr const char* kLockName = "daemon.lock";

}  // namespace

Result<std::optional<DaemonLocks>> try_daemon_locks(const Locations& locations) {
  DaemonLocks locks;
  for (const std::string& folder : {locations.state_folder, locations.socket_folders.front()}) {
    locks.push_back(TRY(TRY(open_private_folder(folder)).open_file(kLockName, O_RDWR | O_CREAT)));
    struct flock whole{.l_type = F_WRLCK};
    if (fcntl(locks.back().get(), F_SETLK, &whole) == 0) continue;
    if (errno == EAGAIN || errno == EACCES) return std::nullopt;
    return fail_errno("lock ", folder);
  }
  return locks;
}

std::optional<pid_t> daemon_lock_holder(const Locations& locations) {
  for (const std::string& folder : {locations.socket_folders.front(), locations.state_folder}) {
    const auto file = open_file(join_path(folder, kLockName), O_RDONLY);
    struct flock whole{.l_type = F_WRLCK};
    if (file && fcntl(file->get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK)
      return whole.l_pid;
  }
  return std::nullopt;
}

}  // namespace sandboxd
