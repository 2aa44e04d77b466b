#include "daemon/sandbox.h"
#include "daemon/upstream.h"

namespace sandboxd {

Result<> Sandbox::start_gateway(std::vector<Fd> sockets) {
  const NetworkPolicy& network = spec_.network;
  gateway_ = TRY(Gateway::start(host_, network, std::move(sockets),
                                [this](int family) { return make_socket(family); }));
  if (network.has_egress() && (network.http_proxy || network.other_proxy))
    not_enforced_.emplace_back("address_check_behind_proxy");
  return {};
}

Result<Gateway::Publication> Sandbox::publish(PublishedPort port) {
  const std::scoped_lock lock(mutex_);
  if (!gateway_) TRY(start_gateway({}));
  return gateway_->publish(port);
}

void Sandbox::publish_for_good(PublishedPort port) {
  auto published = publish(port);
  const std::scoped_lock lock(mutex_);
  if (!published) {
    warnings_.push_back(published.error().describe());
    return;
  }
  if (port.host_port == 0) warnings_.push_back(published->notice(port.port));
  publications_.push_back(std::move(*published));
}

Result<Fd> Sandbox::connect_inside(std::uint16_t port) {
  return connect_to_loopback(
      port, [this](int family) { return make_socket(family); }, std::chrono::seconds(1), -1);
}

Result<Fd> Sandbox::make_socket(int family) {
  constexpr std::chrono::seconds kPatience{60};
  const std::scoped_lock lock(mutex_);
  TRY(send<InitRequest>(init_->control(), MakeSocket{family}));
  Received<InitReply> reply = TRY(receive<InitReply>(init_->control(), Clock::now() + kPatience));
  if (reply.descriptors.empty()) return fail(ErrorKind::resource_limit, "init made no socket");
  return std::move(reply.descriptors[0]);
}

}  // namespace sandboxd
