// Ranks files by importance. The results are indexes into Tree::files, best first.
#pragma once

#include "mcp/analysis/import_graph.h"

namespace sandboxd::analysis {

// The source files that most others depend on, and entry points. Tests come last.
[[nodiscard]] std::vector<std::size_t> central_files(const Tree& tree, const ImportGraph& graph,
                                                     std::size_t most);
// The files whose paths, symbols and imports have the words of `task`. Rare words count for more.
[[nodiscard]] std::vector<std::size_t> files_about(const Tree& tree, std::string_view task,
                                                   std::size_t most);
// The source files that have branches, most branches first.
[[nodiscard]] std::vector<std::size_t> hot_spots(const Tree& tree);

}  // namespace sandboxd::analysis
