// The Gateway's methods for rules that a command brings to a sandbox that is running.
#include <netinet/in.h>

#include "egress/gateway.h"
#include "ipc/sockets.h"

namespace sandboxd {

Result<std::shared_ptr<const Gateway::Widening>> Gateway::widen(const NetworkPolicy& rules) {
  auto widening = std::make_shared<Widening>(rules);
  TRY(interceptor_.prepare(rules));
  for (const std::uint16_t port : rules.allowed_ports()) TRY(listen_for_egress(port));
  for (const std::uint16_t port : rules.host_ports) TRY(listen_for_host_port(port, *widening));
  const std::scoped_lock lock(mutex_);
  widenings_.push_back(widening);
  is_newly_widened_ = true;
  raise_event(dialing_->wake);
  return widening;
}

// The listener stays, since each connection is checked against the rules of its time.
Result<> Gateway::listen_for_egress(std::uint16_t port) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(egress_ports_, port) > 0) return {};
  if (spare_sockets_.empty()) {
    return fail(ErrorKind::resource_limit,
                cat("a running sandbox can be opened to ", kSparePorts,
                    " different ports besides 80 and 443"),
                "start the count afresh with sandbox-ctl stop ID, or run with --fresh");
  }
  TRY(start_listening(spare_sockets_.back(), Address::from_v4(INADDR_ANY), port));
  listeners_.push_back(std::make_shared<Listener>(std::move(spare_sockets_.back())));
  spare_sockets_.pop_back();
  egress_ports_.push_back(port);
  return {};
}

// The port is the workload's own again once no command needs it for the host.
Result<> Gateway::listen_for_host_port(std::uint16_t port, Widening& widening) {
  std::unique_lock lock(mutex_);
  const std::size_t before = widening.listeners.size();
  for (const auto& entry : widenings_) {
    const auto other = entry.lock();
    if (!other) continue;
    std::ranges::copy_if(other->listeners, std::back_inserter(widening.listeners),
                         [&](const auto& listener) { return listener->port == port; });
  }
  if (widening.listeners.size() > before || std::ranges::count(own_rules_.host_ports, port) > 0)
    return {};
  lock.unlock();

  for (const Address& address : loopback_addresses()) {
    auto socket = context_.make_socket(address.family());
    const Result<> listens =
        socket ? start_listening(*socket, address, port) : fail(socket.error());
    // The host may have no IPv6.
    if (!listens && address.family() != AF_INET) continue;
    if (!listens)
      return fail(ErrorKind::conflict, "--host-port: " + listens.error().message,
                  "end the command that uses that port in the workspace");
    auto listener = std::make_shared<Listener>(std::move(*socket), Listener::Kind::host_port, port);
    widening.listeners.emplace_back(listener.get(), CloseListener{listener});
    const std::scoped_lock listing(mutex_);
    listeners_.push_back(std::move(listener));
  }
  return {};
}

void Gateway::combine_rules() {
  const std::scoped_lock lock(mutex_);
  const bool lost_some =
      std::erase_if(widenings_, [](const auto& entry) { return entry.expired(); }) > 0;
  if (!std::exchange(is_newly_widened_, false) && !lost_some) return;
  auto combined = std::make_shared<NetworkPolicy>(own_rules_);
  for (const auto& entry : widenings_) {
    if (const auto widening = entry.lock()) combined->add(widening->rules);
  }
  std::ranges::copy(answered_, std::back_inserter(combined->allow));
  policy_ = std::move(combined);
}

std::shared_ptr<const NetworkPolicy> Gateway::rules() {
  const std::scoped_lock lock(mutex_);
  return policy_;
}

}  // namespace sandboxd
