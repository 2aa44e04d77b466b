#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <thread>

#include "egress/interceptor.h"
#include "egress/network_log.h"
#include "egress/question_queue.h"
#include "egress/tls_tunnels.h"
#include "ipc/gateway_messages.h"
#include "spawn/init_process.h"
#include "threads/threads.h"

namespace sandboxd {

// The daemon's side of one sandbox's network. Its thread accepts each connection, decides on it,
// and has the other end connected. A confined worker, started at the first need, reads the traffic.
class Gateway {
 public:
  struct Context {
    const Identity& identity;
    ThreadGroup& threads;
    // Makes a socket in the sandbox's own network namespace.
    std::function<Result<Fd>(int family)> make_socket;
    NetworkListener& listener;
    TrustStore& trust;
    // How many of the sockets are spare ones.
    std::size_t spare_sockets = 0;
  };

  // A sandbox that can be opened further may come to use this many ports besides 80 and 443.
  static constexpr std::uint32_t kSparePorts = 16;

  // `sockets` are those of build_sandbox_network.
  static Result<std::unique_ptr<Gateway>> start(Context context, const NetworkPolicy& policy,
                                                std::vector<Fd> sockets);
  Gateway(Context context, NetworkPolicy policy);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  // What a program sent just before it ended gets a few seconds to arrive.
  ~Gateway();

  struct Listener {
    enum class Kind : std::uint8_t { egress, host_port, published };
    Fd socket;
    Kind kind = Kind::egress;
    // The sandbox's port that a published listener leads to, or a widening's host port.
    std::uint16_t port = 0;
    std::atomic<bool> closed = false;
  };
  struct CloseListener {
    // The gateway's thread has the other reference.
    std::shared_ptr<Listener> owner;
    void operator()(Listener* listener) const;
  };
  // A port of the host's loopback, which leads into the sandbox for as long as this exists.
  struct Publication {
    std::uint16_t host_port = 0;
    std::unique_ptr<Listener, CloseListener> listener;

    [[nodiscard]] std::string notice(std::uint16_t port) const {
      return cat("port ", port, " is published at 127.0.0.1:", host_port);
    }
  };
  Result<Publication> publish(PublishedPort port);

  // Every process of the sandbox can use these rules too, for as long as the result is held.
  struct Widening {
    NetworkPolicy rules;
    std::vector<std::shared_ptr<Listener>> listeners;
  };
  Result<std::shared_ptr<const Widening>> widen(const NetworkPolicy& rules);

  // A person's answer. It holds from now on, whether or not the host was asked about.
  Result<> answer(const HostRule& host, bool allows);
  std::vector<std::string> allowed_by_person();
  [[nodiscard]] std::vector<HostQuestion> questions() const { return questions_.waiting(); }

  [[nodiscard]] std::uint64_t mark() const { return log_.mark(); }
  // Includes all that has happened up to this call.
  NetworkEvents events_since(std::uint64_t mark);

 private:
  // A connection whose other end another thread has tried to reach.
  struct Dialed {
    // For a loopback, "the host" or "the sandbox", with port 0.
    std::string host;
    std::uint16_t port = 0;
    Fd client;
    Result<Fd> server;
    // The rules that allowed it. A command's request rules may be gone by now, with its hosts.
    std::shared_ptr<const NetworkPolicy> policy;
  };
  // The state that those threads share. A lookup cannot be cancelled, so it may outlast the
  // gateway.
  struct Dialing {
    Fd wake;
    Fd cancellation;
    std::unique_ptr<TlsTunnels> tunnels;
    std::mutex mutex;
    std::vector<Dialed> finished;
  };

  void serve();
  // Brings `policy_` up to date with the widenings that are still held.
  void combine_rules();
  // `policy_`, for other threads than the gateway's.
  std::shared_ptr<const NetworkPolicy> rules();
  // Returns once the gateway's thread has dealt with all that has happened so far.
  void await_turn(std::unique_lock<std::mutex>& lock);
  Result<> listen_for_egress(std::uint16_t port);
  Result<> listen_for_host_port(std::uint16_t port, Widening& widening);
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
  void take_interceptor_event(const InitProcess& worker);
  Result<> hand_over(const Dialed& dialed);

  Result<> tell_worker(const GatewayRequest& request, std::span<const int> descriptors = {});
  Result<> start_worker();
  void lose_worker(const Error& error);
  void take_lookup(const Lookup& lookup);
  void settle_questions();
  static std::string after_question(const std::string& host, std::string_view why_not);
  void respond(const Lookup& lookup, std::optional<std::uint32_t> address);
  std::optional<std::uint32_t> address_of(const std::string& name);
  [[nodiscard]] std::string host_at(std::uint32_t address) const;
  void deny(const std::string& host, std::optional<std::uint16_t> port);

  Context context_;
  std::shared_ptr<Dialing> dialing_ = std::make_shared<Dialing>();
  const NetworkPolicy own_rules_;
  NetworkLog log_{context_.listener};
  Interceptor interceptor_{context_.identity, context_.trust};
  QuestionQueue questions_;

  // Only the gateway's thread uses these. It changes the first under the mutex.
  std::shared_ptr<const NetworkPolicy> policy_ = std::make_shared<NetworkPolicy>(own_rules_);
  Fd dns_;
  Fd attempts_;
  std::optional<InitProcess> worker_;
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t> addresses_;
  std::size_t connecting_ = 0;
  std::size_t relaying_ = 0;
  std::size_t intercepting_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_taken_;
  std::vector<std::shared_ptr<Listener>> listeners_;
  std::vector<std::weak_ptr<const Widening>> widenings_;
  std::vector<HostRule> answered_;
  bool is_newly_widened_ = false;
  std::vector<std::uint16_t> egress_ports_ = own_rules_.allowed_ports();
  std::vector<Fd> spare_sockets_;
  std::size_t handshakes_ = 0;
  std::uint64_t turns_asked_ = 0;
  std::uint64_t turns_taken_ = 0;
  Clock::time_point closing_at_ = kNever;
  std::jthread thread_;
};

}  // namespace sandboxd
