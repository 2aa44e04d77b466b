#pragma once

#include "init/confinement.h"
#include "wire/launch_plan.h"

namespace sandboxd {

// Turns fresh namespaces into the sandbox of the plan, and tells the daemon that it is ready.
Result<Confinement> set_up_sandbox(const LaunchPlan& plan, std::vector<Fd> descriptors,
                                   const Fd& control);

}  // namespace sandboxd
