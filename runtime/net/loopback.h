#pragma once

#include "base/error.h"

namespace sandboxd {

// In the calling thread's network namespace.
Result<> bring_up_loopback();

}  // namespace sandboxd
