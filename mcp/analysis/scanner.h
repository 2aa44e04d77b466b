#pragma once

#include "mcp/analysis/language.h"

namespace sandboxd::analysis {

struct Counts {
  std::uint32_t code = 0;
  std::uint32_t comments = 0;
  std::uint32_t blanks = 0;
  std::uint32_t branches = 0;
  bool operator==(const Counts&) const = default;
};

struct SourceFacts {
  Counts counts;
  bool has_main = false;
  // The package that a Java file declares.
  std::string package;
  // Each ends with a newline. One string costs a large tree far less than a list would.
  std::string imports;
};

// Takes any bytes, in time that is linear in their number.
[[nodiscard]] SourceFacts scan_source(const Language& language, std::string_view text);

}  // namespace sandboxd::analysis
