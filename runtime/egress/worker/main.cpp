// sandbox-gateway: parses everything that one sandbox sends to the network. It cannot open sockets
// or files and knows no policy: the daemon decides, connects, and passes it both sockets.
#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "egress/protocols/dns.h"
#include "egress/worker/confine.h"
#include "egress/worker/relay.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

class GatewayWorker {
 public:
  GatewayWorker(const Fd& control, Fd dns) : control_(control), dns_(std::move(dns)) {}

  // Runs until the daemon closes the control socket.
  void serve() {
    while (true) {
      std::array events{readable(control_.get()), readable(query_ ? -1 : dns_.get())};
      wait_for_any(events);
      if (events[1].revents != 0) take_query();
      if (events[0].revents == 0) continue;
      auto request = receive<GatewayRequest>(control_);
      if (!request) return;
      if (const auto* found = request->as<LookedUp>()) respond(*found);
      if (auto* relayed = request->as<Relay>())
        start_relay(std::move(*relayed), std::move(request->descriptors));
    }
  }

 private:
  void send_event(const GatewayEvent& event) {
    const std::scoped_lock lock(mutex_);
    best_effort(send<GatewayEvent>(control_, event));
  }

  void take_query() {
    std::array<char, 512> packet{};
    client_address_size_ = sizeof client_address_;
    const ssize_t size =
        recvfrom(dns_.get(), packet.data(), packet.size(), 0,
                 reinterpret_cast<sockaddr*>(&client_address_), &client_address_size_);
    if (size > 0) query_ = DnsQuery::parse({packet.data(), static_cast<std::size_t>(size)});
    if (query_) send_event(Lookup{query_->name, query_->wants_address});
  }

  void respond(const LookedUp& found) {
    const std::string packet = std::exchange(query_, {}).value().response(found.address);
    sendto(dns_.get(), packet.data(), packet.size(), 0,
           reinterpret_cast<sockaddr*>(&client_address_), client_address_size_);
  }

  void start_relay(Relay request, std::vector<Fd> sockets) {
    try {
      std::thread([this, request = std::move(request), sockets = std::move(sockets)] {
        send_event(relay(request, sockets.at(0), sockets.at(1)));
      }).detach();
    } catch (const std::system_error&) {
      send_event(Relayed{});
    }
  }

  const Fd& control_;
  Fd dns_;
  std::mutex mutex_;
  // The DNS query that is waiting for the daemon's answer.
  std::optional<DnsQuery> query_;
  sockaddr_storage client_address_{};
  socklen_t client_address_size_ = 0;
};

Result<> serve(const Fd& control) {
  prctl(PR_SET_NAME, "sandbox-gateway");
  Received<GatewayRequest> first = TRY(receive<GatewayRequest>(control));
  TRY(in_context(confine_gateway(TRY(expect<GatewaySetup>(std::move(first.message)))),
                 "the gateway cannot confine itself"));
  GatewayWorker worker(control, std::move(first.descriptors.at(0)));
  worker.serve();
  // Exit without destroying `worker`, which the relay threads still use.
  _exit(0);
}

}  // namespace

}  // namespace sandboxd

int main() {
  const sandboxd::Fd control(sandboxd::kControlDescriptor);
  if (const auto outcome = sandboxd::serve(control); !outcome)
    best_effort(sandboxd::send<sandboxd::GatewayEvent>(control, outcome.error()));
  return 1;
}
