#pragma once

#include "workspace/protocol/messages.h"

namespace sandboxd {

Result<Applied> apply_changes(const ApplyParams& params);

}  // namespace sandboxd
