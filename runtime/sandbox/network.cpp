#include "egress/upstream.h"
#include "ipc/init_messages.h"
#include "sandbox/sandbox.h"

namespace sandboxd {

Result<> Sandbox::start_gateway(std::vector<Fd> sockets) {
  const NetworkPolicy& network = spec_.network;
  gateway_ = TRY(Gateway::start({context_.machine.identity, context_.scheduler.threads,
                                 [this](int family) { return make_socket(family); },
                                 [this](const DeniedHost& host) { events_.on_denied_host(host); }},
                                network, std::move(sockets)));
  if (network.uses_proxy()) not_enforced_.emplace_back("address_check_behind_proxy");
  return {};
}

Result<Gateway::Publication> Sandbox::publish(PublishedPort port) {
  const std::scoped_lock lock(control_mutex_);
  if (!gateway_) TRY(start_gateway({}));
  return gateway_->publish(port);
}

Result<std::shared_ptr<const Gateway::Widening>> Sandbox::widen(const NetworkPolicy& rules) {
  TRY(validate(rules));
  if (!spec_.network.can_widen) return invalid("this sandbox's network is fixed");
  return gateway_->widen(rules);
}

void Sandbox::publish_for_good(PublishedPort port) {
  auto published = publish(port);
  if (!published) {
    add_warning(published.error().describe());
    return;
  }
  if (port.host_port == 0) add_warning(published->notice(port.port));
  const std::scoped_lock lock(control_mutex_);
  publications_.push_back(std::move(*published));
}

Result<Fd> Sandbox::connect_inside(std::uint16_t port) {
  return connect_to_loopback(
      port, [this](int family) { return make_socket(family); }, std::chrono::seconds(1), -1);
}

Result<Fd> Sandbox::make_socket(int family) {
  constexpr std::chrono::seconds kReplyTimeout{60};
  const std::scoped_lock lock(control_mutex_);
  TRY(send<InitRequest>(init_->control(), MakeSocket{family}));
  Received<InitReply> reply =
      TRY(receive<InitReply>(init_->control(), Clock::now() + kReplyTimeout));
  if (reply.descriptors.empty()) return fail(ErrorKind::resource_limit, "init made no socket");
  return std::move(reply.descriptors[0]);
}

}  // namespace sandboxd
