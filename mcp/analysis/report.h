#pragma once

#include "mcp/analysis/codebase.h"

namespace sandboxd::analysis {

inline constexpr std::array<std::string_view, 9> kParts{"languages",  "dependencies", "frameworks",
                                                        "imports",    "entry_points", "symbols",
                                                        "complexity", "structure",    "commands"};

struct Question {
  // One of kParts, or empty for a summary of all.
  std::string detail;
  std::size_t offset = 0;
  // No bound on the size of the answer.
  bool whole = false;
  // A task, for which the summary names the relevant files.
  std::string about;
};

// The answer, as JSON. It adds the symbols that it needs to the codebase.
[[nodiscard]] std::string report(Codebase& codebase, const Question& question);

}  // namespace sandboxd::analysis
