#pragma once

#include "mcp/analysis/tree.h"

namespace sandboxd::analysis {

// Has Universal Ctags list the types and functions in those of `files` that have no symbols yet, as
// lines of "kind name:line". Returns how many files gained them. Fails as not_found without Ctags.
Result<std::size_t> add_symbols(Tree& tree, std::span<const std::size_t> files);

}  // namespace sandboxd::analysis
