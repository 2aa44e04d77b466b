#pragma once

#include <optional>

#include "base/error.h"

namespace sandboxd {

// The highest syscall that we can name. Later ones get ENOSYS, as on an older kernel.
inline constexpr int kLastKnownSyscall = 469;

// Returns nullopt if this architecture has no such syscall.
[[nodiscard]] std::optional<int> syscall_number(const std::string& name);
[[nodiscard]] std::string syscall_name(int number);
// Accepts a call of any architecture.
Result<> check_syscall_name(const std::string& name);

}  // namespace sandboxd
