#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sandboxd {

using BpfProgram = std::vector<sock_filter>;

// Returns what the kernel would answer for this call. A malformed program yields KILL_PROCESS.
[[nodiscard]] std::uint32_t evaluate(std::span<const sock_filter> program,
                                     const seccomp_data& call);

// The answer for this call if it does not depend on the arguments.
[[nodiscard]] std::optional<std::uint32_t> evaluate_without_arguments(
    std::span<const sock_filter> program, const seccomp_data& call);

[[nodiscard]] std::string_view as_bytes(const BpfProgram& program);
[[nodiscard]] BpfProgram program_from_bytes(std::string_view bytes);

[[nodiscard]] constexpr std::uint32_t action_of(std::uint32_t answer) {
  return answer & SECCOMP_RET_ACTION_FULL;
}

}  // namespace sandboxd
