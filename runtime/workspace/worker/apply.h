#pragma once

#include "workspace/protocol/messages.h"
#include "workspace/protocol/progress.h"

namespace sandboxd {

Result<Applied> apply_changes(const ApplyParams& params, Progress progress);

}  // namespace sandboxd
