#include "egress/tls_tunnels.h"

#include "egress/worker_start.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {

Result<Fd> TlsTunnels::encrypt(const Fd& connection, const Proxy& proxy) {
  const std::scoped_lock lock(mutex_);
  if (!worker_ || !worker_->alive()) worker_.emplace(TRY(start_tls_worker(identity_)));
  auto [ours, theirs] = TRY(make_socket_pair());
  for (const Fd* end : {&ours, &theirs}) TRY(set_nonblocking(end->get()));
  TRY(send<GatewayRequest>(worker_->control(), Tunnel{proxy.host, proxy.authorities},
                           std::array{theirs.get(), connection.get()}));
  return std::move(ours);
}

}  // namespace sandboxd
