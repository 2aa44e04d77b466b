#pragma once

#include "spawn/init_process.h"

namespace sandboxd {

// A worker that takes this long to read or finish a message counts as failed.
inline constexpr std::chrono::seconds kWorkerTimeout{5};

Result<InitProcess> start_gateway_worker(const Identity& identity, const Fd& dns);
Result<InitProcess> start_tls_worker(const Identity& identity);

}  // namespace sandboxd
