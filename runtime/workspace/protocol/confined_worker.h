#pragma once

#include "ipc/channel.h"
#include "workspace/protocol/messages.h"

namespace sandboxd {

// The main function of a worker: it receives its permissions and one request, confines itself, and
// replies. Returns its exit status.
using Handler = Result<WorkerReply> (*)(Received<WorkerRequest>& params, const Fd& control);
int run_confined_worker(const char* name, Handler handle);

}  // namespace sandboxd
