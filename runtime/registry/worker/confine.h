#pragma once

#include <optional>

#include "base/error.h"

namespace sandboxd {

// Leaves this process its stdin, the network, and the files that it takes to resolve a name.
Result<> confine_pull(std::optional<std::uint32_t> run_as);

}  // namespace sandboxd
