// The analyser as its callers see it: a program to attach to a command, since it reads a
// workspace's files and so must run in its sandbox.
#pragma once

#include "base/json.h"
#include "mcp/analysis/part_names.h"
#include "wire/job_output.h"

namespace sandboxd::analyzer {

struct Query {
  std::string detail;
  std::string path;
  std::uint64_t offset = 0;
  // A task's description, for which to rank the files.
  std::string about;
  // Not in pages.
  bool whole = false;
};

[[nodiscard]] Command command_for(const Query& query);
// A new copy each time, since a workload can change its mode.
Result<Fd> sealed_program();
Result<Json> answer_in(const Report& report, const JobOutput& output);

}  // namespace sandboxd::analyzer
