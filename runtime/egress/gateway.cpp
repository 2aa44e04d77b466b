#include "egress/gateway.h"

#include <netinet/in.h>

#include "egress/setup/addresses.h"
#include "egress/setup/sandbox_network.h"
#include "egress/upstream.h"
#include "egress/worker_start.h"
#include "host/page_port.h"
#include "ipc/sockets.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostConnections = 256;
// The most messages read from one socket in one turn, so that a flood cannot starve the others.
constexpr int kMostInOneTurn = 64;
constexpr std::chrono::seconds kTimeToDrain{5};
constexpr std::chrono::seconds kTimeInQueue{30};
constexpr std::size_t kLongestProblem = 200;
constexpr std::size_t kLongestReason = 800;

Inspection inspection_of(std::uint16_t port) {
  if (port == kHttpPort) return Inspection::http;
  return port == kHttpsPort ? Inspection::tls : Inspection::none;
}

}  // namespace

Result<std::unique_ptr<Gateway>> Gateway::start(Context context, const NetworkPolicy& policy,
                                                std::vector<Fd> sockets) {
  auto gateway = std::make_unique<Gateway>(std::move(context), policy);
  gateway->dialing_->tunnels = std::make_unique<TlsTunnels>(gateway->context_.identity);
  gateway->dialing_->wake = TRY(make_event());
  gateway->dialing_->cancellation = TRY(make_event());
  const std::size_t own = policy.has_egress() ? 2 : 1;
  const std::size_t for_egress = own + policy.allowed_ports().size();
  const std::size_t spares = gateway->context_.spare_sockets;
  if (sockets.size() < for_egress + spares) return invalid("init sent too few sockets");
  const auto first_spare = sockets.begin() + static_cast<std::ptrdiff_t>(for_egress);
  std::ranges::move(std::span(first_spare, spares), std::back_inserter(gateway->spare_sockets_));
  std::erase_if(sockets, [](const Fd& socket) { return !socket; });
  gateway->dns_ = std::move(sockets[0]);
  if (policy.has_egress()) gateway->attempts_ = std::move(sockets[1]);
  for (std::size_t index = own; index < sockets.size(); ++index) {
    gateway->listeners_.push_back(std::make_shared<Listener>(
        std::move(sockets[index]),
        index < for_egress ? Listener::Kind::egress : Listener::Kind::host_port));
  }
  TRY(gateway->interceptor_.prepare(policy));
  gateway->thread_ = std::jthread([&self = *gateway] { self.serve(); });
  return gateway;
}

Gateway::Gateway(Context context, NetworkPolicy policy)
    : context_(std::move(context)), own_rules_(std::move(policy)) {}

Gateway::~Gateway() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_at_ = Clock::now() + kTimeToDrain;
  }
  raise_event(dialing_->wake);
  thread_.join();
  raise_event(dialing_->cancellation);
}

Result<Gateway::Publication> Gateway::publish(PublishedPort port) {
  auto socket = listen_on(loopback_addresses()[0], port.host_port);
  if (!socket) {
    return fail(ErrorKind::conflict, "--publish: " + socket.error().message,
                cat("choose another with --publish HOST_PORT:", port.port,
                    ", or any free one with 0:", port.port));
  }
  const std::uint16_t host_port = TRY(local_endpoint(*socket)).port;
  auto listener =
      std::make_shared<Listener>(std::move(*socket), Listener::Kind::published, port.port);
  const std::scoped_lock lock(mutex_);
  listeners_.push_back(listener);
  raise_event(dialing_->wake);
  return Publication{host_port, {listener.get(), CloseListener{listener}}};
}

void Gateway::CloseListener::operator()(Listener* listener) const {
  listener->closed = true;
  // This frees the port at once, though the gateway's thread may still be polling the socket.
  shutdown(listener->socket.get(), SHUT_RD);
}

void Gateway::await_turn(std::unique_lock<std::mutex>& lock) {
  const std::uint64_t wanted = ++turns_asked_;
  raise_event(dialing_->wake);
  turn_taken_.wait_for(lock, std::chrono::seconds(1), [&] { return turns_taken_ >= wanted; });
}

NetworkEvents Gateway::events_since(std::uint64_t mark) {
  std::unique_lock lock(mutex_);
  await_turn(lock);
  // A program that stalls in its handshake must not hold up the reports of others for long.
  turn_taken_.wait_for(lock, std::chrono::seconds(1), [&] { return handshakes_ == 0; });
  NetworkEvents events = log_.since(mark);
  // A program may give up before the person answers.
  for (const HostQuestion& question : questions_.waiting()) {
    events.denied.push_back({question.host, std::nullopt, 1});
    events.reasons.push_back(cat("a lookup of ", question.host, " failed: ",
                                 after_question(question.host, "nobody has answered yet")));
  }
  return events;
}

void Gateway::serve() {
  std::unique_lock lock(mutex_);
  while (Clock::now() < closing_at_) {
    const std::uint64_t asked = turns_asked_;
    const bool may_end = closing_at_ != kNever && connecting_ + relaying_ + intercepting_ == 0;
    const Clock::time_point deadline =
        may_end || asked > turns_taken_ ? Clock::time_point() : closing_at_;
    lock.unlock();
    const bool was_busy = take_turn(deadline);
    lock.lock();
    if (std::exchange(turns_taken_, asked) != asked) turn_taken_.notify_all();
    if (may_end && !was_busy) break;
  }
}

bool Gateway::take_turn(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  std::erase_if(listeners_, [](const auto& listener) { return listener->closed.load(); });
  const std::vector<std::shared_ptr<Listener>> listeners = listeners_;
  lock.unlock();
  const std::shared_ptr<const InitProcess> tls_worker = interceptor_.worker();
  const int from_tls_worker = tls_worker ? tls_worker->control().get() : -1;
  std::vector events{readable(dialing_->wake.get()), readable(attempts_.get()),
                     readable(worker_ ? worker_->control().get() : dns_.get()),
                     readable(from_tls_worker)};
  const std::size_t first_listener = events.size();
  for (const auto& listener : listeners) events.push_back(readable(listener->socket.get()));
  const bool is_ready = wait_for_any(events, std::min(deadline, questions_.next_deadline()));
  // What another thread changes from here on raises the event again.
  if (events[0].revents != 0) clear_event(dialing_->wake);
  combine_rules();
  settle_questions();
  if (!is_ready) return false;
  for (int count = 0; count < kMostInOneTurn && tls_worker && tls_worker == interceptor_.worker() &&
                      is_readable(from_tls_worker);
       ++count)
    take_interceptor_event(*tls_worker);

  if (events[2].revents != 0 && !worker_) {
    if (const auto started = start_worker(); !started) lose_worker(started.error());
  }
  for (int count = 0; count < kMostInOneTurn && worker_ && is_readable(worker_->control().get());
       ++count)
    take_worker_event();
  if (events[0].revents != 0) take_dialed();
  if (events[1].revents != 0) take_attempts();
  for (std::size_t index = 0; index < listeners.size(); ++index) {
    if (events[first_listener + index].revents != 0) accept_from(*listeners[index]);
  }
  return true;
}

void Gateway::accept_from(const Listener& listener) {
  Fd client(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!client) {
    if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(Millis(10));
  } else if (connecting_ + relaying_ + intercepting_ >= kMostConnections) {
    log_.note(
        cat("connections were refused, since a sandbox can have ", kMostConnections, " at once"));
    reset_on_close(client);
  } else if (listener.kind == Listener::Kind::egress) {
    connect_out(std::move(client));
  } else if (listener.kind == Listener::Kind::published) {
    connect_in(std::move(client), listener.port);
  } else if (const auto wanted = local_endpoint(client);
             wanted && std::ranges::count(policy_->host_ports, wanted->port) > 0) {
    dial("the host", 0, std::move(client),
         [port = wanted->port](const Dialing& shared) -> Result<Fd> {
           TRY(check_not_page_port(port));
           return connect_to_loopback(port, make_stream_socket, kTimeInQueue,
                                      shared.cancellation.get());
         });
  }
}

void Gateway::connect_out(Fd client) {
  const auto wanted = local_endpoint(client);
  const std::string host = wanted ? host_at(wanted->address.as_v4().value_or(0)) : "";
  // The attempt has been noted already.
  if (!wanted || !policy_->allows(host, wanted->port)) {
    reset_on_close(client);
    return;
  }
  dial(host, wanted->port, std::move(client),
       [policy = policy_, host, port = wanted->port](const Dialing& shared) {
         return connect_upstream(*policy, host, port, *shared.tunnels, shared.cancellation.get());
       });
}

void Gateway::connect_in(Fd client, std::uint16_t port) {
  // The sockets are made here, since the thread that connects them may outlast the sandbox.
  std::array sockets{context_.make_socket(AF_INET), context_.make_socket(AF_INET6)};
  dial("the sandbox", 0, std::move(client),
       [port, sockets = std::move(sockets)](const Dialing& shared) mutable {
         return connect_to_loopback(
             port, [&](int family) { return std::move(sockets.at(family == AF_INET ? 0 : 1)); },
             kTimeInQueue, shared.cancellation.get());
       });
}

void Gateway::dial(std::string host, std::uint16_t port, Fd client, Dial connect) {
  const auto started =
      context_.threads.start([shared = dialing_, policy = policy_, host = std::move(host), port,
                              client = std::move(client), connect = std::move(connect)]() mutable {
        Result<Fd> server = connect(*shared);
        const std::scoped_lock lock(shared->mutex);
        shared->finished.push_back({host, port, std::move(client), std::move(server), policy});
        raise_event(shared->wake);
      });
  if (started) ++connecting_;
  if (!started) log_.note(started.error().message);
}

void Gateway::take_dialed() {
  std::unique_lock lock(dialing_->mutex);
  const std::vector<Dialed> finished = std::exchange(dialing_->finished, {});
  lock.unlock();
  for (const Dialed& dialed : finished) {
    --connecting_;
    const Result<> taken = hand_over(dialed);
    if (taken) continue;
    reset_on_close(dialed.client);
    if (taken.error().kind == ErrorKind::security && dialed.port != 0) {
      log_.deny(dialed.host, dialed.port, taken.error().describe());
    } else {
      log_.note(cat("cannot reach ", HostRule{dialed.host, dialed.port}.text(), ": ",
                    taken.error().message));
    }
  }
}

Result<> Gateway::hand_over(const Dialed& dialed) {
  const auto& [host, port, client, server, policy] = dialed;
  if (!server) return fail(server.error());
  std::optional<std::string> proxy_authorization;
  if (const Proxy* proxy = policy->proxy_for(host, port);
      proxy != nullptr && port == kHttpPort && proxy->speaks_http())
    proxy_authorization = proxy->authorization();
  if (std::optional<Interception> terms = policy->interception_of(host, port)) {
    terms->proxy_authorization = proxy_authorization;
    TRY(interceptor_.intercept(*policy, std::move(*terms), client, *server));
    ++intercepting_;
    return {};
  }
  TRY(tell_worker(Relay{inspection_of(port), host, proxy_authorization},
                  std::array{client.get(), server->get()}));
  ++relaying_;
  return {};
}

void Gateway::take_interceptor_event(const InitProcess& worker) {
  auto event = receive<GatewayEvent>(worker.control(), Clock::now() + kWorkerTimeout);
  if (!event) {
    log_.note(
        "the gateway's TLS worker failed, and its connections with it; programs that are "
        "running must start again to trust the next one");
    interceptor_.drop_worker();
    intercepting_ = 0;
    const std::scoped_lock lock(mutex_);
    handshakes_ = 0;
  } else if (const auto* handshake = event->as<Handshake>()) {
    const std::scoped_lock lock(mutex_);
    if (!handshake->is_over) {
      ++handshakes_;
    } else if (handshakes_ > 0) {
      --handshakes_;
      turn_taken_.notify_all();
    }
  } else if (const auto* refused = event->as<RequestRefused>()) {
    const auto clean = [](const std::string& text) {
      return printable(text.substr(0, kLongestProblem));
    };
    const auto& [method, host, path, count] = refused->request;
    log_.deny({clean(method), clean(host), clean(path), 1},
              refused->reason.substr(0, kLongestReason));
  } else if (const auto* failed = event->as<ConnectionFailed>()) {
    log_.note(failed->reason.substr(0, kLongestReason));
  } else if (intercepting_ > 0) {
    --intercepting_;
  }
}

void Gateway::take_attempts() {
  ConnectionAttempt attempt{};
  for (int count = 0; count < kMostInOneTurn &&
                      recv(attempts_.get(), &attempt, sizeof attempt, 0) == sizeof attempt;
       ++count) {
    const std::string host = host_at(ntohl(attempt.address));
    if (!policy_->allows(host, ntohs(attempt.port))) deny(host, ntohs(attempt.port));
  }
}

void Gateway::take_worker_event() {
  auto event = receive<GatewayEvent>(worker_->control(), Clock::now() + kWorkerTimeout);
  if (!event || event->as<Error>() != nullptr) {
    lose_worker(event ? *event->as<Error>() : event.error());
  } else if (const auto* lookup = event->as<Lookup>()) {
    take_lookup(*lookup);
  } else if (const auto* ended = event->as<Relayed>(); ended != nullptr && relaying_ > 0) {
    --relaying_;
    const auto host = normalize_host(ended->host);
    const auto other = normalize_host(ended->other_host);
    if (host && other) {
      log_.deny(*other, ended->port,
                cat("it was named on a connection to ", *host, "; connect to it by its own name"));
    } else if (host) {
      log_.deny(*host, ended->port,
                cat(ended->problem.substr(0, kLongestProblem),
                    "; port 80 takes only HTTP, and 443 only TLS"));
    }
  }
}

Result<> Gateway::tell_worker(const GatewayRequest& request, std::span<const int> descriptors) {
  auto told = worker_ ? Result<>() : start_worker();
  if (told) told = send<GatewayRequest>(worker_->control(), request, descriptors);
  if (!told) lose_worker(told.error());
  return told;
}

Result<> Gateway::start_worker() {
  worker_.emplace(TRY(start_gateway_worker(context_.identity, dns_)));
  return {};
}

// Another worker is started when one is next needed.
void Gateway::lose_worker(const Error& error) {
  log_.note("the network's gateway failed, and its connections with it: " +
            error.message.substr(0, kLongestProblem));
  worker_.reset();
  questions_.forget_lookups();
  relaying_ = 0;
  // The query that was waiting would have it started again at once.
  char byte = 0;
  recv(dns_.get(), &byte, 1, 0);
}

void Gateway::deny(const std::string& host, std::optional<std::uint16_t> port) {
  const auto rule = parse_allowed_host(host);
  std::string why = rule ? "" : "it is not a public address; " + rule.error().remedy;
  if (policy_->denies_by_name(host, port)) why = "a rule of network.deny matches; remove that rule";
  log_.deny(host, port, std::move(why));
}

}  // namespace sandboxd
