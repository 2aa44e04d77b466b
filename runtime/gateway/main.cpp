// sandbox-gateway: reads all that one sandbox sends to the network. It can open no socket and no
// file, and knows no policy: the daemon decides, connects, and hands it both ends.
#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "base/capabilities.h"
#include "base/landlock.h"
#include "gateway/relay.h"
#include "net/dns.h"
#include "policy/builtin.h"
#include "policy/filter.h"
#include "wire/init_messages.h"

namespace sandboxd {
namespace {

Result<> confine(const GatewaySetup& setup) {
  TRY(forbid_new_privileges());
  if (const auto id = setup.run_as) {
    TRY(check(setgroups(0, nullptr), "drop root's groups"));
    TRY(check(setresgid(*id, *id, *id), "set the group id"));
    TRY(check(setresuid(*id, *id, *id), "set the user id"));
  }
  prctl(PR_SET_DUMPABLE, 0);
  TRY(keep_only_capabilities({}));
  if (landlock_version() > 0) TRY(restrict_file_access({}));
  return confine_with_profile("gateway", builtin_gateway_profile());
}

class GatewayWorker {
 public:
  GatewayWorker(const Fd& control, Fd dns) : control_(control), dns_(std::move(dns)) {}

  // Until the daemon's end closes.
  void serve() {
    while (true) {
      std::array events{readable(control_.get()), readable(query_ ? -1 : dns_.get())};
      wait_for_any(events);
      if (events[1].revents != 0) take_query();
      if (events[0].revents == 0) continue;
      auto order = receive<GatewayOrder>(control_);
      if (!order) return;
      if (const auto* found = order->as<LookedUp>()) respond(*found);
      if (auto* relayed = order->as<Relay>())
        start_relay(std::move(*relayed), std::move(order->descriptors));
    }
  }

 private:
  void tell(const GatewayEvent& event) {
    const std::scoped_lock lock(mutex_);
    best_effort(send<GatewayEvent>(control_, event));
  }

  void take_query() {
    std::array<char, 512> packet{};
    asker_size_ = sizeof asker_;
    const ssize_t size = recvfrom(dns_.get(), packet.data(), packet.size(), 0,
                                  reinterpret_cast<sockaddr*>(&asker_), &asker_size_);
    if (size > 0) query_ = DnsQuery::parse({packet.data(), static_cast<std::size_t>(size)});
    if (query_) tell(Lookup{query_->name, query_->wants_address});
  }

  void respond(const LookedUp& found) {
    const std::string packet = std::exchange(query_, {}).value().response(found.address);
    sendto(dns_.get(), packet.data(), packet.size(), 0, reinterpret_cast<sockaddr*>(&asker_),
           asker_size_);
  }

  void start_relay(Relay order, std::vector<Fd> sockets) {
    try {
      std::thread([this, order = std::move(order), sockets = std::move(sockets)] {
        tell(relay(order, sockets.at(0), sockets.at(1)));
      }).detach();
    } catch (const std::system_error&) {
      tell(Relayed{});
    }
  }

  const Fd& control_;
  Fd dns_;
  std::mutex mutex_;
  // The one that the daemon has been asked about.
  std::optional<DnsQuery> query_;
  sockaddr_storage asker_{};
  socklen_t asker_size_ = 0;
};

Result<> serve(const Fd& control) {
  prctl(PR_SET_NAME, "sandbox-gateway");
  Received<GatewayOrder> first = TRY(receive<GatewayOrder>(control));
  TRY(in_context(confine(TRY(expect<GatewaySetup>(std::move(first.message)))),
                 "the gateway cannot confine itself"));
  GatewayWorker worker(control, first.descriptors.empty() ? Fd() : std::move(first.descriptors[0]));
  worker.serve();
  // Its threads still use it.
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
