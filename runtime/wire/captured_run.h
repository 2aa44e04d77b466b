// Running one command and collecting its output. `run_in_sandbox` is the client library's way in.
#pragma once

#include "base/locations.h"
#include "wire/job_output.h"

namespace sandboxd {

struct RunSettings {
  // It appears at its own path, copy-on-write.
  std::string project = ".";
  // A built-in policy's name, or a file. By default the configured one.
  std::string policy;
  std::optional<Millis> timeout;
  std::string input;
  // As a workspace, which the report names.
  bool keep_changes = false;
};

struct CapturedRun {
  Report report;
  JobOutput output;
};

// A command that fails is no failure of this. Over 256M of output is.
Result<CapturedRun> run_in_sandbox(std::vector<std::string> arguments,
                                   const RunSettings& settings = {});

// `program` is for a command that is attached.
Result<CapturedRun> run_captured(const Fd& daemon, const RunRequest& request,
                                 std::string_view input = {}, const Fd& program = {});
// The configuration's defaults, under that policy.
Result<Caller> caller_with_policy(const std::string& policy, const Locations& locations);

}  // namespace sandboxd
