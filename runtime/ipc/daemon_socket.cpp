#include "ipc/daemon_socket.h"

#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

Result<Fd> socket_in(const std::string& folder, SocketCall call, std::string_view action) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string path = join_path(folder, kSocketName);
  Fd folder_handle;
  if (path.size() >= sizeof address.sun_path) {
    folder_handle = TRY(open_file(folder, O_PATH | O_DIRECTORY));
    path = join_path(folder_handle.proc_path(), kSocketName);
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd endpoint = TRY(own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
  // If the daemon is suspended, sending a long request would block forever. So would connecting,
  // once its backlog is full.
  const timeval send_timeout{.tv_sec = 4};
  setsockopt(endpoint.get(), SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  TRY(check(call(endpoint.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            action, ' ', folder, '/', kSocketName));
  return endpoint;
}

// False for 0, which is the pid of a peer in another PID namespace.
bool has_exited(pid_t pid) {
  const auto process = own(syscall(SYS_pidfd_open, pid, 0), "find the daemon's process");
  return process ? is_readable(process->get()) : process.error().error_number == ESRCH;
}

}  // namespace

Result<Folder> open_private_folder(const std::string& path) {
  constexpr const char* kRemedy = "set SANDBOX_HOME to a folder of your own";
  auto folder = Folder::create(path);
  if (!folder) return fail(folder.error().with_remedy(kRemedy));
  const struct stat status = TRY(stat_of(folder->get()));
  if (status.st_uid != geteuid()) {
    return fail(ErrorKind::security, cat(path, " belongs to uid ", status.st_uid), kRemedy);
  }
  if ((status.st_mode & 07777) != 0700) TRY(check(fchmod(folder->get(), 0700), "protect ", path));
  return folder;
}

Result<Fd> listen_for_clients(const Locations& locations) {
  const std::string& path = locations.socket_folders.front();
  const Folder folder = TRY(open_private_folder(path));
  unlinkat(folder.get(), kSocketName, 0);
  Fd listener = TRY(socket_in(path, bind, "bind"));
  TRY(check(listen(listener.get(), SOMAXCONN), "listen"));
  TRY(set_nonblocking(listener.get()));
  return listener;
}

Result<Fd> connect_to_running_daemon(const Locations& locations) {
  for (const std::string& folder : locations.socket_folders) {
    auto connection = socket_in(folder, connect, "connect to");
    if (!connection) {
      const int reason = connection.error().error_number;
      if (reason == ENOENT || reason == ECONNREFUSED) continue;
      if (reason == EAGAIN) return daemon_is_silent();
      return fail(connection.error().with_remedy("set SANDBOX_HOME to a folder of your own"));
    }
    const ucred daemon = TRY(peer_of(*connection));
    if (daemon.uid != geteuid()) {
      return fail(ErrorKind::security,
                  cat("the daemon in ", folder, " belongs to uid ", daemon.uid),
                  "set SANDBOX_HOME to a folder of your own");
    }
    // A child that a killed daemon had just started keeps the socket open until its exec.
    if (!has_exited(daemon.pid)) return connection;
  }
  return fail(ErrorKind::not_found, "the daemon is not running");
}

Failure daemon_is_silent() {
  return fail(ErrorKind::timeout, "the daemon does not answer, so it is stopped or stuck",
              "end it with sandbox-ctl stop, which keeps all changes");
}

Result<ucred> peer_of(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  TRY(check(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify the peer"));
  return peer;
}

}  // namespace sandboxd
