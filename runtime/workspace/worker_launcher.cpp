#include "workspace/worker_launcher.h"

#include <sys/file.h>

#include <thread>

#include "base/files.h"
#include "base/process/bundled_libraries.h"
#include "base/programs.h"
#include "spawn/init_process.h"

namespace sandboxd {
namespace {

template <auto Program>
Result<InitProcess> start_embedded(const char* name, const Identity& identity) {
  static const Result<Fd> program = seal_program(name, Program());
  if (!program) return fail(program.error());
  return InitProcess::start_worker(*program, identity);
}

}  // namespace

Result<Fd> WorkerLauncher::wait_for_old_workers(const std::string& state_folder) {
  Fd lock = TRY(open_file(state_folder + "/workers.lock", O_RDONLY | O_CREAT));
  for (const auto deadline = Clock::now() + std::chrono::seconds(30);
       flock(lock.get(), LOCK_EX | LOCK_NB) < 0;) {
    if (errno != EWOULDBLOCK) return fail_errno("lock ", state_folder);
    if (Clock::now() > deadline) {
      return fail(ErrorKind::conflict, "a sandbox-worker of the last daemon is still at work",
                  "try again when it has ended, or kill it: its work is then finished or undone");
    }
    std::this_thread::sleep_for(Millis(5));
  }
  return lock;
}

WorkerLauncher::WorkerLauncher(const Identity& identity, Fd lock, Scheduler& scheduler,
                               std::size_t most_spares)
    : identity_(identity), lock_(std::move(lock)), spares_(scheduler, most_spares, [this] {
        return start_embedded<worker_program>("sandbox-worker", identity_);
      }) {
  // The programs may be moved before the first worker starts, which also reports any failure.
  best_effort(bundled_libraries());
}

Result<WorkerReply> WorkerLauncher::run(const WorkerPermissions& permissions,
                                        const WorkerRequest& request,
                                        const WorkerObserver& observer,
                                        std::span<const int> descriptors) const {
  // Unpacking has its own program, so that no other request waits for libarchive to load.
  InitProcess worker = TRY(std::holds_alternative<UnpackParams>(request)
                               ? start_embedded<unpack_program>("sandbox-unpack", identity_)
                               : spares_.take());
  TRY(send<WorkerRequest>(worker.control(), permissions, std::array{lock_.get()}));
  TRY(send<WorkerRequest>(worker.control(), request, descriptors));
  while (true) {
    std::array events{readable(worker.control().get()), readable(observer.cancellation)};
    wait_for_any(events);
    if (events[0].revents == 0) return fail(ErrorKind::execution, "it was cancelled");
    auto reply = receive<WorkerReply>(worker.control());
    if (!reply)
      return fail(ErrorKind::execution,
                  "the worker ended without an answer: " + reply.error().message, "try again");
    const auto* notice = reply->as<Notice>();
    if (notice == nullptr) {
      spares_.retire(std::move(worker));
      return std::move(reply->message);
    }
    if (observer.on_notice) observer.on_notice(*notice);
  }
}

WorkerPermissions WorkerLauncher::as_workload(WorkerPermissions permissions) const {
  if (identity_.uses_other_host_id) permissions.uid = identity_.on_host.uid;
  permissions.gid = identity_.on_host.gid;
  return permissions;
}

}  // namespace sandboxd
