// The profiles of policies/seccomp, as embedded at build time.
#pragma once

#include <string_view>

namespace sandboxd {

std::string_view builtin_seccomp_profile();
std::string_view builtin_front_profile();
std::string_view builtin_worker_profile();
std::string_view builtin_gateway_profile();
std::string_view builtin_pull_profile();

}  // namespace sandboxd
