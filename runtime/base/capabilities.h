#pragma once

#include <initializer_list>

#include "base/error.h"

namespace sandboxd {

// Empties the bounding and ambient sets, where the process may, and sets no_new_privs: no later
// exec can gain anything.
Result<> forbid_new_privileges();
// Keeps these capabilities and no others, and checks the outcome.
Result<> keep_only_capabilities(std::initializer_list<int> kept);

}  // namespace sandboxd
