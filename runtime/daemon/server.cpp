#include "daemon/server.h"

#include <sys/signalfd.h>

#include <csignal>

#include "daemon/dispatch.h"
#include "ipc/daemon_socket.h"
#include "telemetry/log.h"

namespace sandboxd {

namespace {

constexpr std::chrono::minutes kPoolLifetime{5};

class Server {
 public:
  Server(Daemon& daemon, Fd listener, bool owns_socket)
      : daemon_(daemon), listener_(std::move(listener)), owns_socket_(owns_socket) {}

  Result<> run() {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    const Fd signals = TRY(own(signalfd(-1, &stop_signals, SFD_CLOEXEC), "watch for signals"));
    log_info(serve_until_done(signals));
    stop_listening();
    return {};
  }

 private:
  // Returns the line for the log.
  std::string_view serve_until_done(const Fd& signals) {
    const Config& config = daemon_.config;
    const Millis period = std::clamp(
        std::min(config.idle_timeout, config.workspace_idle_timeout) / 8, Millis(10), Millis(5000));
    Clock::time_point next_round = Clock::now() + period;
    Clock::time_point next_beat = Clock::now() + kHeartbeatInterval;
    while (true) {
      std::array events{readable(signals.get()), readable(listener_.get())};
      wait_for_any(events, std::min(next_round, next_beat));
      if (events[0].revents != 0) return "stopping on a signal";
      if (events[1].revents != 0) accept_one();
      const Clock::time_point now = Clock::now();
      if (now >= next_beat) {
        next_beat = now + kHeartbeatInterval;
        daemon_.heartbeat.beat();
      }
      if (now < next_round) continue;
      next_round = now + period;
      daemon_.pool.drop_unused_since(now - kPoolLifetime);
      daemon_.workspaces.workers.spares().drop_unused_since(now - kPoolLifetime);
      daemon_.housekeeping.schedule();
      if (has_been_idle() && !accept_last_clients())
        return "stopping, after a time with nothing to do";
    }
  }

  bool accept_one() {
    Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) {
      // Clients wait in the backlog until a descriptor is free.
      if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(Millis(10));
      return false;
    }
    last_active_ = Clock::now();
    log_if_failed(
        daemon_.scheduler.threads.start([&daemon = daemon_, client = std::move(client)]() mutable {
          serve_connection(daemon, std::move(client));
        }));
    return true;
  }

  bool has_been_idle() {
    if (daemon_.scheduler.threads.running() == 0 && daemon_.workspaces.table.running() == 0)
      return Clock::now() - last_active_ >= daemon_.config.idle_timeout;
    last_active_ = Clock::now();
    return false;
  }

  void stop_listening() {
    if (!owns_socket_) return;
    unlink(join_path(daemon_.machine.locations.socket_folders.front(), kSocketName).c_str());
    shutdown(listener_.get(), SHUT_RD);
  }

  // Closes the socket to new clients. One that has connected already must still be served, and
  // then the daemon listens again. Returns whether it does.
  bool accept_last_clients() {
    stop_listening();
    bool any_came = false;
    while (owns_socket_ && accept_one()) any_came = true;
    if (!any_came) return false;
    auto reopened = listen_for_clients(daemon_.machine.locations);
    if (reopened) listener_ = std::move(*reopened);
    return reopened.has_value();
  }

  Daemon& daemon_;
  Fd listener_;
  bool owns_socket_;
  Clock::time_point last_active_ = Clock::now();
};

}  // namespace

Result<> run_server(Daemon& daemon, Fd listener, bool owns_socket) {
  return Server(daemon, std::move(listener), owns_socket).run();
}

}  // namespace sandboxd
