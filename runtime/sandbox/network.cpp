
#include "egress/upstream.h"
#include "ipc/init_messages.h"
#include "sandbox/sandbox.h"
#include "telemetry/log.h"
#include "view/mount_list.h"

namespace sandboxd {

Result<> Sandbox::add_trust_store(std::vector<Mount>& mounts) {
  if (!spec_.network.can_widen && !spec_.network.needs_own_trust()) return {};
  for (Mount& mount :
       TRY(trust_.create(layers_.scratch() + "/trust", !spec_.view.system_layer.empty()))) {
    // The policy may have hidden the system's file, or shown another in its place.
    const Mount* holder = mount_at(mounts, mount.target);
    if (S_ISDIR(mount.mode) ||
        (holder != nullptr && holder->source == holder->target && !holder->user_owned))
      mounts.push_back(std::move(mount));
  }
  return trust_.add(spec_.network.authorities);
}

std::vector<HostQuestion> Sandbox::questions() const {
  std::vector<HostQuestion> waiting = gateway_->questions();
  for (HostQuestion& question : waiting) question.origin = events_.origin();
  return waiting;
}

Result<> Sandbox::start_gateway(std::vector<Fd> sockets) {
  const NetworkPolicy& network = spec_.network;
  gateway_ = TRY(Gateway::start({context_.machine.identity, context_.scheduler.threads,
                                 [this](int family) { return make_socket(family); }, events_,
                                 trust_, spec_.is_open() ? Gateway::kSparePorts : 0},
                                network, std::move(sockets)));
  if (network.uses_proxy()) not_enforced_.emplace_back("address_check_behind_proxy");
  has_gateway_ = true;
  return {};
}

Result<> Sandbox::start_late_gateway() {
  if (gateway_) return {};
  std::vector<Fd> sockets;
  sockets.push_back(TRY(ask_init_for_socket(FetchNameServer{})));
  return start_gateway(std::move(sockets));
}

void Sandbox::answer_lookups() {
  const std::scoped_lock lock(control_mutex_);
  log_if_failed(start_late_gateway());
}

Result<Gateway::Publication> Sandbox::publish(PublishedPort port) {
  const std::scoped_lock lock(control_mutex_);
  TRY(start_late_gateway());
  return gateway_->publish(port);
}

Result<std::shared_ptr<const Gateway::Widening>> Sandbox::widen(const NetworkPolicy& rules) {
  TRY(validate(rules));
  if (!spec_.network.can_widen) return invalid("this sandbox's network is fixed");
  TRY(trust_.add(rules.authorities));
  return gateway_->widen(rules);
}

void Sandbox::publish_for_good(PublishedPort port) {
  auto published = publish(port);
  if (!published) {
    if (!port.is_optional) add_warning(published.error().describe());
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
  const std::scoped_lock lock(control_mutex_);
  return ask_init_for_socket(MakeSocket{family});
}

Result<Fd> Sandbox::ask_init_for_socket(const InitRequest& request) {
  constexpr std::chrono::seconds kReplyTimeout{60};
  TRY(send<InitRequest>(init_->control(), request));
  Received<InitReply> reply =
      TRY(receive<InitReply>(init_->control(), Clock::now() + kReplyTimeout));
  if (reply.descriptors.empty()) return fail(ErrorKind::resource_limit, "init made no socket");
  return std::move(reply.descriptors[0]);
}

}  // namespace sandboxd
