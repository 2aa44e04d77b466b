#pragma once

#include "mcp/analysis/source/scanner.h"

namespace sandboxd::analysis {

// A keyword in code that may start an import.
struct Statement {
  // The text from the start of the line to the keyword.
  std::string_view before;
  std::string_view keyword;
  // The text from after the keyword to the end of the file.
  std::string_view after;
};

// Adds the statement's imports to `facts`, spelled as in the source. Does nothing if the statement
// is not an import.
void read_import(ImportStyle style, const Statement& statement, SourceFacts& facts);

}  // namespace sandboxd::analysis
