#pragma once

#include "mcp/analysis/source/tree.h"

namespace sandboxd::analysis {

// Runs Universal Ctags on those of `files` that have no symbols yet, and stores their types and
// functions as lines of "kind name:line". Returns how many files were tagged. Fails with not_found
// if Ctags is not installed.
Result<std::size_t> add_symbols(Tree& tree, std::span<const std::size_t> files);

}  // namespace sandboxd::analysis
