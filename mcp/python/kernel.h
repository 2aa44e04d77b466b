// How the Python of rootfs/kernel is started in a sandbox.
#pragma once

#include "base/json.h"
#include "policy/config.h"
#include "policy/policy_file.h"
#include "wire/messages.h"

namespace sandboxd::python {

inline constexpr const char* kKernelService = "python";
// A console's exit status when its kernel has gone.
inline constexpr int kKernelEnded = 75;

struct Settings {
  // Empty to choose one inside the sandbox.
  std::string interpreter;
  Millis artifact_retention{};
  std::uint64_t max_total_artifacts = 0;
};

// For `--python`. If that names an environment, it becomes the caller's active one, which shows it
// in the sandbox.
Result<Settings> make_settings(const std::optional<std::string>& interpreter, const Config& config,
                               const PathContext& paths, Caller& caller);

// Only a kernel has variables to keep. A helper serves one call.
enum class Role : std::uint8_t { kernel, helper };
[[nodiscard]] ServiceStart service_start(const Settings& settings, Role role);

// The kernel ended before it took this call, so a new one may be given it.
[[nodiscard]] bool missed_the_kernel(const JobState& job);
// From the report of a call whose kernel has ended.
[[nodiscard]] std::string why_it_ended(const Report& report);

// From the kernel's answer to `console_service.prepare`. For a program it uses no escape sequences.
Result<Command> console_command(const Json& answer, bool for_a_program);

}  // namespace sandboxd::python
