#include "daemon/server.h"

#include <sys/signalfd.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/connection.h"
#include "daemon/log.h"
#include "wire/daemon_socket.h"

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
    if (const int status = uv_loop_init(&loop_); status < 0)
      return fail_with_errno(-status, "start the event loop");
    loop_.data = this;

    uv_poll_init(&loop_, &signal_watch_, signals.get());
    uv_poll_start(&signal_watch_, UV_READABLE, [](uv_poll_t* watch, int, int) {
      log_info("stopping on a signal");
      uv_stop(watch->loop);
    });
    uv_poll_init(&loop_, &client_watch_, listener_.get());
    watch_for_clients();
    const Config& config = daemon_.host.config;
    const auto period = static_cast<std::uint64_t>(
        std::clamp(std::min(config.idle_timeout, config.workspace_idle_timeout) / 8, Millis(10),
                   Millis(5000))
            .count());
    uv_timer_init(&loop_, &timer_);
    uv_timer_start(
        &timer_, [](uv_timer_t* timer) { of(timer->loop).keep_house(); }, period, period);
    const auto pulse = static_cast<std::uint64_t>(kHeartbeatInterval.count());
    uv_timer_init(&loop_, &heartbeat_);
    uv_timer_start(
        &heartbeat_, [](uv_timer_t* timer) { of(timer->loop).daemon_.heartbeat.beat(); }, pulse,
        pulse);

    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_walk(&loop_, [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); }, nullptr);
    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_loop_close(&loop_);
    stop_listening();
    return {};
  }

 private:
  static Server& of(const uv_loop_t* loop) { return *static_cast<Server*>(loop->data); }

  void watch_for_clients() {
    uv_poll_start(&client_watch_, UV_READABLE,
                  [](uv_poll_t* watch, int, int) { of(watch->loop).accept_one(); });
  }

  bool accept_one() {
    Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) {
      // Clients wait in the backlog until a descriptor is free.
      if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(Millis(10));
      return false;
    }
    last_active_ = Clock::now();
    log_if_failed(daemon_.host.threads.start([this, client = std::move(client)]() mutable {
      serve_connection(daemon_, std::move(client));
    }));
    return true;
  }

  void stop_listening() {
    if (!owns_socket_) return;
    unlink(join_path(daemon_.host.locations.socket_folders.front(), kSocketName).c_str());
    shutdown(listener_.get(), SHUT_RD);
  }

  void keep_house() {
    Host& host = daemon_.host;
    daemon_.pool.drop_unused_since(Clock::now() - kPoolLifetime);
    if (housekeeping_.expired()) {
      const auto turn = std::make_shared<bool>();
      housekeeping_ = turn;
      host.background.post([&table = daemon_.workspaces, turn] { table.keep_house(); });
    }
    if (host.threads.running() > 0 || daemon_.workspaces.running() > 0) {
      last_active_ = Clock::now();
    } else if (Clock::now() - last_active_ >= host.config.idle_timeout) {
      leave_unless_a_client_came();
    }
  }

  // After the shutdown no client can connect. One that already has must still be served.
  void leave_unless_a_client_came() {
    stop_listening();
    bool came = false;
    while (owns_socket_ && accept_one()) came = true;
    auto reopened = came ? listen_for_clients(daemon_.host.locations) : Result<Fd>(Fd());
    if (!came || !reopened) {
      log_info("stopping, after a time with nothing to do");
      uv_stop(&loop_);
      return;
    }
    uv_poll_stop(&client_watch_);
    dup3(reopened->get(), listener_.get(), O_CLOEXEC);
    watch_for_clients();
  }

  Daemon& daemon_;
  Fd listener_;
  bool owns_socket_;
  uv_loop_t loop_{};
  uv_poll_t signal_watch_{};
  uv_poll_t client_watch_{};
  uv_timer_t timer_{};
  uv_timer_t heartbeat_{};
  // Alive while a round of it waits or runs.
  std::weak_ptr<bool> housekeeping_;
  Clock::time_point last_active_ = Clock::now();
};

}  // namespace

Result<> serve(Daemon& daemon, Fd listener, bool owns_socket) {
  return Server(daemon, std::move(listener), owns_socket).run();
}

}  // namespace sandboxd
