// The callers' interface to the analyser. The analyser reads a workspace's files, so it must run in
// that workspace's sandbox. Callers send the program along with the command.
#pragma once

#include "base/json.h"
#include "client/job_output.h"
#include "mcp/analysis/part_names.h"

namespace sandboxd::analyzer {

struct Query {
  std::string detail;
  std::string path;
  std::uint64_t offset = 0;
  // A task description to rank the files against.
  std::string about;
  // Return the whole answer, without paging.
  bool whole = false;
};

[[nodiscard]] Command command_for(const Query& query);
// Makes a new copy on each call, because a workload can change the file's mode.
Result<Fd> sealed_program();
Result<Json> answer_in(const Report& report, const JobOutput& output);

}  // namespace sandboxd::analyzer
