#pragma once

#include "mcp/analysis/scanner.h"

namespace sandboxd::analysis {

// A keyword in code that may start an import.
struct Statement {
  // From the start of its line.
  std::string_view before;
  std::string_view keyword;
  // To the end of the file.
  std::string_view after;
};

// Adds what the statement imports, spelled as in the source, or nothing if it is no import.
void read_import(ImportStyle style, const Statement& statement, SourceFacts& facts);

}  // namespace sandboxd::analysis
