#pragma once

#include "workspace/orders.h"

namespace sandboxd {

// Takes out of a live workspace's upper layer what is no change of its own, such as files that were
// applied or only touched, so that it follows the source there again. Nothing may run meanwhile.
Result<> prune(const Stack& stack);

}  // namespace sandboxd
