#pragma once

#include "init/confinement.h"
#include "ipc/init_config.h"

namespace sandboxd {

// Builds the sandbox that `config` describes in fresh namespaces, and tells the daemon that it is
// ready.
Result<Confinement> set_up_sandbox(const InitConfig& config, std::vector<Fd> descriptors,
                                   const Fd& control);

}  // namespace sandboxd
