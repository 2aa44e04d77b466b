// The review page's port must never be reached from a sandbox. The page marks it with an abstract
// socket, whose name every daemon in its network namespace can see, and which ends with the
// process.
#pragma once

#include "base/fd.h"

namespace sandboxd {

// The mark lasts as long as the result.
Result<Fd> mark_page_port(std::uint16_t port);
Result<> check_not_page_port(std::uint16_t port);

}  // namespace sandboxd
