#pragma once

#include <functional>

#include "workspace/protocol/messages.h"

namespace sandboxd {

// An error from `report` cancels the clone.
Result<Cloned> clone_source(const CloneParams& params,
                            const std::function<Result<>(std::string)>& report);

}  // namespace sandboxd
