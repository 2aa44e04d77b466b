#include "daemon/helpers.h"

#include "base/embed.h"
#include "daemon/helpers_stamp.h"
#include "daemon/host.h"
#include "spawn/init_process.h"

namespace sandboxd {
namespace {

EMBED_FILE(worker_program, "runtime/worker/sandbox-worker")
EMBED_FILE(gateway_program, "runtime/gateway/sandbox-gateway")
EMBED_FILE(unpack_program, "runtime/image/sandbox-unpack")
EMBED_FILE(files_program, "runtime/files/sandbox-files")

template <auto Image>
Result<InitProcess> start_embedded(const char* name, const Identity& identity) {
  static const Result<Fd> program = seal_program(name, Image());
  if (!program) return fail(program.error());
  return InitProcess::start_worker(*program, identity);
}

}  // namespace

Result<WorkerReply> run_worker(const Host& host, const Walls& walls, const WorkerRequest& order,
                               const Observer& observer, std::span<const int> descriptors) {
  const Identity& identity = host.identity;
  // Apart, so that no other order waits for libarchive to load.
  const InitProcess worker = TRY(std::holds_alternative<UnpackOrder>(order)
                                     ? start_embedded<unpack_program>("sandbox-unpack", identity)
                                     : start_embedded<worker_program>("sandbox-worker", identity));
  TRY(send<WorkerRequest>(worker.control(), walls, std::array{host.worker_lock.get()}));
  TRY(send<WorkerRequest>(worker.control(), order, descriptors));
  while (true) {
    std::array events{readable(worker.control().get()), readable(observer.cancellation)};
    wait_for_any(events);
    if (events[0].revents == 0) return fail(ErrorKind::execution, "it was cancelled");
    auto reply = receive<WorkerReply>(worker.control());
    if (!reply)
      return fail(ErrorKind::execution,
                  "the worker ended without an answer: " + reply.error().message, "try again");
    const auto* notice = reply->as<Notice>();
    if (notice == nullptr) return std::move(reply->message);
    if (observer.on_notice) observer.on_notice(*notice);
  }
}

Walls as_workload(Walls walls, const Identity& identity) {
  if (identity.switched) walls.uid = identity.on_host.uid;
  walls.gid = identity.on_host.gid;
  return walls;
}

Result<InitProcess> start_gateway_worker(const Identity& identity) {
  return start_embedded<gateway_program>("sandbox-gateway", identity);
}

Result<int> file_helper_image() {
  static const Result<Fd> program = seal_program("sandbox-files", files_program());
  if (!program) return fail(program.error());
  return program->get();
}

}  // namespace sandboxd
