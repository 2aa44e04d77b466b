#pragma once

#include "mcp/analysis/source/language.h"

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
  // The imports, each ending in a newline. In a large tree, one string is far cheaper than a list.
  std::string imports;
};

// Accepts any bytes, and runs in linear time.
[[nodiscard]] SourceFacts scan_source(const Language& language, std::string_view text);

}  // namespace sandboxd::analysis
