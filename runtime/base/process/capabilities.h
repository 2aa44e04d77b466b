#pragma once

#include <initializer_list>

#include "base/error.h"

namespace sandboxd {

// Sets no_new_privs and empties the ambient set, and the bounding set too if the process is allowed
// to. No later exec can gain privileges.
Result<> forbid_new_privileges();
// Keeps these capabilities and no others, and checks the outcome.
Result<> keep_only_capabilities(std::initializer_list<int> kept);

// For root: takes this user and group id for good, with no other group.
Result<> become_user(std::uint32_t id);

}  // namespace sandboxd
