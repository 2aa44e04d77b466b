// The files of policies/, as embedded at build time.
#pragma once

#include <optional>
#include <string_view>

namespace sandboxd {

std::optional<std::string_view> builtin_policy(std::string_view name);
std::string_view builtin_toolchains();

}  // namespace sandboxd
