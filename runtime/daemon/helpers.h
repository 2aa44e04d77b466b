#pragma once

#include <functional>
#include <span>

#include "spawn/identity.h"
#include "spawn/init_process.h"
#include "wire/channel.h"
#include "workspace/orders.h"

namespace sandboxd {

// The programs that parse a workload's files and traffic for the daemon.

struct Host;

// Whoever waits for a worker.
struct Observer {
  // The worker is killed when this becomes readable.
  int cancellation = -1;
  std::function<void(const Notice&)> on_notice;
};

Result<WorkerReply> run_worker(const Host& host, const Walls& walls, const WorkerRequest& order,
                               const Observer& observer, std::span<const int> descriptors);

template <class Answer>
Result<Answer> ask_worker(const Host& host, const Walls& walls, const WorkerRequest& order,
                          const Observer& observer = {}, std::span<const int> descriptors = {}) {
  return expect<Answer>(TRY(run_worker(host, walls, order, observer, descriptors)));
}

// For a worker whose files become the workload's.
[[nodiscard]] Walls as_workload(Walls walls, const Identity& identity);

Result<InitProcess> start_gateway_worker(const Identity& identity);
// A sealed copy of sandbox-files.
Result<int> file_helper_image();

}  // namespace sandboxd
