#pragma once

#include "workspace/orders.h"

namespace sandboxd {

Result<Applied> apply_changes(const ApplyOrder& order);

}  // namespace sandboxd
