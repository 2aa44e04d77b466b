#pragma once

#include "base/folder.h"
#include "mcp/analysis/cache.h"

namespace sandboxd::analysis {

// Whether the analysis may need to read the file, judging by its path alone.
[[nodiscard]] bool may_be_read(const Languages& languages, const File& file);

// Gives each source file and manifest its content, from the cache if it can. Returns how many files
// had to be read.
Result<std::size_t> fill_contents(const Folder& top, const Languages& languages, const Cache& cache,
                                  Tree& tree, Warnings& warnings);

}  // namespace sandboxd::analysis
