// How the Python kernel (rootfs/kernel) is started in a sandbox.
#pragma once

#include "base/json.h"
#include "ipc/messages.h"
#include "policy/config.h"
#include "policy/policy_file.h"

namespace sandboxd::python {

inline constexpr const char* kKernelService = "python";
// This one is a Python kernel too, which runs its cells in a Node.js process.
inline constexpr const char* kJavaScriptService = "javascript";
// A console's exit status when its kernel has gone.
inline constexpr int kKernelEnded = 75;

struct Settings {
  // If empty, an interpreter is chosen inside the sandbox.
  std::string interpreter;
  Millis artifact_retention{};
  std::uint64_t max_total_artifacts = 0;
};

// `interpreter` is the value of `--python`. If it names a virtual or conda environment, that is
// activated in `caller`, which makes it visible in the sandbox.
Result<Settings> make_settings(const std::optional<std::string>& interpreter, const Config& config,
                               const PathContext& paths, Caller& caller);

// A kernel keeps variables between calls. A helper serves one call and exits.
enum class Role : std::uint8_t { kernel, helper };
// Of a workspace's kernels, only kKernelService saves its variables for the next one.
[[nodiscard]] ServiceStart service_start(const Settings& settings, Role role,
                                         const std::string& service = kKernelService);

// Whether the kernel ended before it started this call, so that a new kernel can safely retry it.
[[nodiscard]] bool kernel_ended_before_call(const JobState& job);
// Describes why a kernel ended, given the report of its last call.
[[nodiscard]] std::string why_it_ended(const Report& report);

// Builds the console's command from the kernel's answer to `console_service.prepare`. With
// `for_a_program`, the console prints no escape sequences.
Result<Command> console_command(const Json& answer, bool for_a_program);

}  // namespace sandboxd::python
