#pragma once

#include <condition_variable>
#include <thread>

#include "daemon/host.h"
#include "daemon/network_log.h"
#include "spawn/init_process.h"
#include "wire/gateway_messages.h"

namespace sandboxd {

// The daemon's side of one sandbox's network. Its thread accepts each connection, decides on it,
// and has the other end connected. A confined worker, started at the first need, reads the traffic.
class Gateway {
 public:
  // Makes a socket in the sandbox's own network namespace.
  using MakeSocket = std::function<Result<Fd>(int family)>;

  // `sockets` are those of build_sandbox_network.
  static Result<std::unique_ptr<Gateway>> start(Host& host, const NetworkPolicy& policy,
                                                std::vector<Fd> sockets, MakeSocket make_socket);
  Gateway(Host& host, const NetworkPolicy& policy, MakeSocket make_socket);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  // What a program sent just before it ended gets a few seconds to arrive.
  ~Gateway();

  // A port of the host's loopback, which leads into the sandbox for as long as this is held.
  struct Publication {
    std::uint16_t host_port = 0;
    std::shared_ptr<void> held;

    [[nodiscard]] std::string notice(std::uint16_t port) const {
      return cat("port ", port, " is published at 127.0.0.1:", host_port);
    }
  };
  Result<Publication> publish(PublishedPort port);

  [[nodiscard]] std::uint64_t mark() const { return log_.mark(); }
  // With all that has happened up to this call.
  NetworkEvents events_since(std::uint64_t mark);

 private:
  struct Listener {
    enum class Kind : std::uint8_t { egress, host_port, published };
    Fd socket;
    Kind kind = Kind::egress;
    // In the sandbox, for one that is published.
    std::uint16_t port = 0;
    std::atomic<bool> closed = false;
  };
  // A connection whose other end another thread has tried to reach.
  struct Dialed {
    // For a loopback, "the host" or "the sandbox", with port 0.
    std::string host;
    std::uint16_t port = 0;
    Fd client;
    Result<Fd> server;
  };
  // What those threads share with this, since a lookup cannot be cancelled and may outlast it.
  struct Dialing {
    NetworkPolicy policy;
    Fd wake;
    Fd cancellation;
    std::mutex mutex;
    std::vector<Dialed> finished;
  };

  void serve();
  // False if nothing was ready.
  bool take_turn(Clock::time_point deadline);
  void accept_from(const Listener& listener);
  void connect_out(Fd client);
  void connect_in(Fd client, std::uint16_t port);
  using Dial = std::move_only_function<Result<Fd>(const Dialing&)>;
  void dial(std::string host, std::uint16_t port, Fd client, Dial connect);
  void take_dialed();
  void take_attempts();
  void take_worker_event();
  void relay(const Relay& order, const Fd& client, const Result<Fd>& server,
             std::string_view target);
  Result<> tell_worker(const GatewayOrder& order, std::span<const int> descriptors = {});
  Result<> start_worker();
  void lose_worker(const Error& error);
  std::optional<std::uint32_t> look_up(const Lookup& lookup);
  [[nodiscard]] std::string host_at(std::uint32_t address) const;
  void deny(const std::string& host, std::optional<std::uint16_t> port);

  Host& host_;
  MakeSocket make_socket_;
  std::shared_ptr<Dialing> dialing_ = std::make_shared<Dialing>();
  const NetworkPolicy& policy_ = dialing_->policy;
  NetworkLog log_;

  // The thread's own.
  Fd dns_;
  Fd attempts_;
  std::optional<InitProcess> worker_;
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t> addresses_;
  std::size_t connecting_ = 0;
  std::size_t relaying_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_taken_;
  std::vector<std::shared_ptr<Listener>> listeners_;
  std::uint64_t turns_asked_ = 0;
  std::uint64_t turns_taken_ = 0;
  Clock::time_point closing_at_ = kNever;
  std::jthread thread_;
};

}  // namespace sandboxd
