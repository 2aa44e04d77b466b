#pragma once

#include <functional>

#include "workspace/orders.h"

namespace sandboxd {

// An error from `report` ends the work.
Result<Cloned> clone_source(const CloneOrder& order,
                            const std::function<Result<>(std::string)>& report);

}  // namespace sandboxd
