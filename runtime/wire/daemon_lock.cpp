#include "wire/daemon_lock.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "wire/daemon_socket.h"

namespace sandboxd {
namespace {

constexpr const char* kLockName = "daemon.lock";

}  // namespace

Result<std::optional<Fd>> try_daemon_lock(const Locations& locations) {
  Fd file =
      TRY(TRY(open_private_folder(locations.state_folder)).open_file(kLockName, O_RDWR | O_CREAT));
  struct flock whole{.l_type = F_WRLCK};
  if (fcntl(file.get(), F_SETLK, &whole) == 0) return file;
  if (errno == EAGAIN || errno == EACCES) return std::nullopt;
  return fail_errno("lock ", locations.state_folder);
}

std::optional<pid_t> daemon_lock_holder(const Locations& locations) {
  const auto file = open_file(join_path(locations.state_folder, kLockName), O_RDONLY);
  struct flock whole{.l_type = F_WRLCK};
  if (!file || fcntl(file->get(), F_GETLK, &whole) < 0 || whole.l_type == F_UNLCK)
    return std::nullopt;
  return whole.l_pid;
}

}  // namespace sandboxd
