// Runs one command and collects its output. `run_in_sandbox` is the client library's entry point.
#pragma once

#include "client/job_output.h"
#include "policy/locations.h"

namespace sandboxd {

struct RunSettings {
  // The project folder. The sandbox sees it at the same path, copy-on-write.
  std::string project = ".";
  // A built-in policy's name, or a file. By default the configured one.
  std::string policy;
  std::optional<Millis> timeout;
  std::string input;
  // Keep the command's changes as a workspace. The report has its id.
  bool keep_changes = false;
};

struct CapturedRun {
  Report report;
  JobOutput output;
};

// A failed command is not an error here: see the report. More than 256M of output is an error.
Result<CapturedRun> run_in_sandbox(std::vector<std::string> arguments,
                                   const RunSettings& settings = {});

// `program` is the executable to send, for a command that sets `sends_program`.
Result<CapturedRun> run_captured(const Fd& daemon, const RunRequest& request,
                                 std::string_view input = {}, const Fd& program = {});
// Returns this process as a Caller, with `policy` applied over the configuration's defaults.
Result<Caller> caller_with_policy(const std::string& policy, const Locations& locations);

}  // namespace sandboxd
