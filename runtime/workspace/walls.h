#pragma once

#include "wire/channel.h"
#include "workspace/orders.h"

namespace sandboxd {

// The life of a worker on files: it takes its walls and its order, confines itself, and answers.
// Gives its exit status.
using CarryOut = Result<WorkerReply> (*)(Received<WorkerRequest>& order, const Fd& control);
int work_within_walls(const char* name, CarryOut carry_out);

}  // namespace sandboxd
