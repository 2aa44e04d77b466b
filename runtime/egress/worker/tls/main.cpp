// sandbox-tls: speaks TLS for one sandbox, to its https:// proxy or on its intercepted connections.
// It is confined as sandbox-gateway is. See TlsTunnels and Interceptor.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "egress/worker/confine.h"
#include "egress/worker/tls/connections.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

class TlsService {
 public:
  TlsService(const Fd& control, std::string system_authorities)
      : control_(control), authorities_{{}, TrustedAuthorities(std::move(system_authorities))} {}

  // Runs until the daemon closes the control socket.
  void serve() {
    while (auto request = receive<GatewayRequest>(control_)) {
      if (const auto* wanted = request->as<MakeAuthority>()) {
        const auto made = authorities_.own.add(wanted->patterns);
        best_effort(
            write_all(request->descriptors.at(0).get(), made ? *made : made.error().message));
        continue;
      }
      const bool is_counted = request->as<Intercept>() != nullptr;
      try {
        std::thread([this, taken = std::move(*request)]() mutable {
          serve_connection(taken);
        }).detach();
      } catch (const std::system_error&) {
        if (is_counted) send_event(Relayed{});
      }
    }
  }

 private:
  void serve_connection(Received<GatewayRequest>& request) {
    const std::vector<Fd>& sockets = request.descriptors;
    if (const auto* tunnel = request.as<Tunnel>())
      carry(*tunnel, sockets.at(0), sockets.at(1), authorities_);
    if (const auto* intercept = request.as<Intercept>()) {
      carry(*intercept, sockets.at(0), sockets.at(1), authorities_,
            [this](const GatewayEvent& event) { send_event(event); });
      send_event(Relayed{});
    }
  }

  void send_event(const GatewayEvent& event) {
    const std::scoped_lock lock(mutex_);
    best_effort(send<GatewayEvent>(control_, event));
  }

  const Fd& control_;
  Authorities authorities_;
  std::mutex mutex_;
};

Result<> serve(const Fd& control) {
  prctl(PR_SET_NAME, "sandbox-tls");
  best_effort(std::signal(SIGPIPE, SIG_IGN));
  const auto setup = TRY(expect<GatewaySetup>(TRY(receive<GatewayRequest>(control)).message));
  // These two read their files now, while files can still be opened.
  OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr);
  TlsService service(control, read_file(setup.system_authorities).value_or(""));
  TRY(confine_gateway(setup));
  service.serve();
  // Threads may still be using `service`, and OpenSSL, which cleans up at exit.
  _exit(0);
}

}  // namespace
}  // namespace sandboxd

int main() {
  best_effort(sandboxd::serve(sandboxd::Fd(sandboxd::kControlDescriptor)));
  return 1;
}
