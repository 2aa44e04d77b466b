#include "egress/worker_start.h"

#include <sys/socket.h>

#include "base/programs.h"
#include "host/certificates.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {
namespace {

Result<InitProcess> start_confined(const Result<Fd>& program, const Identity& identity,
                                   GatewaySetup setup, std::span<const int> descriptors) {
  if (!program) return fail(program.error());
  InitProcess worker = TRY(InitProcess::start_worker(*program, identity));
  const timeval timeout{.tv_sec = kWorkerTimeout.count()};
  setsockopt(worker.control().get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  if (identity.uses_other_host_id) setup.run_as = identity.on_host.uid;
  TRY(send<GatewayRequest>(worker.control(), setup, descriptors));
  return worker;
}

}  // namespace

Result<InitProcess> start_gateway_worker(const Identity& identity, const Fd& dns) {
  static const Result<Fd> program = seal_program("sandbox-gateway", gateway_program());
  return start_confined(program, identity, {}, std::array{dns.get()});
}

Result<InitProcess> start_tls_worker(const Identity& identity) {
  static const Result<Fd> program = seal_program("sandbox-tls", tls_program());
  return start_confined(program, identity, {.system_authorities = system_authorities_file()}, {});
}

}  // namespace sandboxd
