// The files of policies/, as embedded at build time.
#pragma once

#include <string_view>

namespace sandboxd {

std::string_view builtin_default_policy();
std::string_view builtin_seccomp_profile();
std::string_view builtin_front_profile();
std::string_view builtin_worker_profile();
std::string_view builtin_gateway_profile();
std::string_view builtin_toolchains();

}  // namespace sandboxd
