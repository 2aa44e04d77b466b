#pragma once

#include "mcp/analysis/import_resolver.h"

namespace sandboxd::analysis {

using Edges = std::vector<std::vector<ModuleId>>;

struct ImportGraph {
  std::vector<ModuleId> modules;
  // `imports` and `dependants` are indexed by ModuleId.
  Edges imports;
  std::vector<std::uint32_t> dependants;
  // Maps each import from outside the tree to the sorted indexes of the files that import it.
  std::map<std::string_view, std::vector<std::size_t>> outside;
};

// The result points into `tree`.
[[nodiscard]] ImportGraph build_import_graph(const Tree& tree,
                                             const std::vector<Manifest>& manifests);
// Returns the strongly connected components that have two or more modules, largest first.
[[nodiscard]] Edges find_cycles(const Edges& imports);

}  // namespace sandboxd::analysis
