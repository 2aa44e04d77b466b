#pragma once

#include "mcp/analysis/codebase.h"
#include "mcp/analysis/part_names.h"

namespace sandboxd::analysis {

struct Question {
  // One of kParts, or empty for a summary of all.
  std::string detail;
  std::size_t offset = 0;
  // No bound on the size of the answer.
  bool whole = false;
  // A task, for which the summary names the relevant files.
  std::string about;
};

// Returns the answer as JSON. Any symbols that it needs are added to `codebase`.
[[nodiscard]] std::string report(Codebase& codebase, const Question& question);

}  // namespace sandboxd::analysis
