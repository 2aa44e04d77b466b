// The files of policies/, as embedded at build time.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace sandboxd {

std::optional<std::string_view> builtin_policy(std::string_view name);
inline constexpr std::array kBuiltinAgents{"claude", "codex", "gemini", "opencode"};
std::optional<std::string_view> builtin_agent(std::string_view name);
std::string_view builtin_toolchains();

}  // namespace sandboxd
