// sandbox-gateway: parses everything that one sandbox sends to the network. It cannot open sockets
// or files and knows no policy: the daemon decides, connects, and passes it both sockets.
#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <thread>

#include "egress/protocols/dns.h"
#include "egress/worker/confine.h"
#include "egress/worker/relay.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

// The daemon holds fewer than this for a person, so that the others still get through.
constexpr std::size_t kMostQueries = 2 * kMostHeldLookups;

class GatewayWorker {
 public:
  GatewayWorker(const Fd& control, Fd dns) : control_(control), dns_(std::move(dns)) {}

  // Runs until the daemon closes the control socket.
  void serve() {
    while (true) {
      std::array events{readable(control_.get()),
                        readable(queries_.size() < kMostQueries ? dns_.get() : -1)};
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
  struct WaitingQuery {
    DnsQuery query;
    sockaddr_storage client{};
    socklen_t client_size = sizeof(sockaddr_storage);
  };

  void send_event(const GatewayEvent& event) {
    const std::scoped_lock lock(mutex_);
    best_effort(send<GatewayEvent>(control_, event));
  }

  void take_query() {
    std::array<char, 512> packet{};
    WaitingQuery waiting;
    const ssize_t size =
        recvfrom(dns_.get(), packet.data(), packet.size(), 0,
                 reinterpret_cast<sockaddr*>(&waiting.client), &waiting.client_size);
    auto query =
        size > 0 ? DnsQuery::parse({packet.data(), static_cast<std::size_t>(size)}) : std::nullopt;
    if (!query) return;
    send_event(Lookup{++last_query_, query->name, query->wants_address});
    waiting.query = std::move(*query);
    queries_[last_query_] = std::move(waiting);
  }

  void respond(const LookedUp& found) {
    const auto answered = queries_.extract(found.id);
    if (!answered) return;
    const WaitingQuery& waiting = answered.mapped();
    const std::string packet = waiting.query.response(found.address);
    sendto(dns_.get(), packet.data(), packet.size(), 0,
           reinterpret_cast<const sockaddr*>(&waiting.client), waiting.client_size);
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
  // Those that wait for the daemon's answer, by id.
  std::map<std::uint64_t, WaitingQuery> queries_;
  std::uint64_t last_query_ = 0;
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
