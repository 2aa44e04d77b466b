#include "egress/tls_tunnels.h"

#include <array>

#include "base/programs.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {

Result<Fd> TlsTunnels::encrypt(const Fd& connection, const Proxy& proxy) {
  static const Result<Fd> program = seal_program("sandbox-tls", tls_program());
  if (!program) return fail(program.error());
  const std::scoped_lock lock(mutex_);
  std::erase_if(workers_, [](const auto& entry) { return !entry.second.alive(); });
  if (!workers_.contains(proxy.authorities)) {
    InitProcess worker = TRY(InitProcess::start_worker(*program, identity_));
    const GatewaySetup setup{
        identity_.uses_other_host_id ? std::optional(identity_.on_host.uid) : std::nullopt,
        proxy.authorities};
    TRY(send<GatewayRequest>(worker.control(), setup));
    workers_.emplace(proxy.authorities, std::move(worker));
  }
  auto [ours, theirs] = TRY(make_socket_pair());
  for (const Fd* end : {&ours, &theirs}) TRY(set_nonblocking(end->get()));
  TRY(send<GatewayRequest>(workers_.at(proxy.authorities).control(), Relay{.host = proxy.host},
                           std::array{theirs.get(), connection.get()}));
  return std::move(ours);
}

}  // namespace sandboxd
