#pragma once

#include "mcp/analysis/import_resolver.h"

namespace sandboxd::analysis {

using Edges = std::vector<std::vector<ModuleId>>;

struct ImportGraph {
  std::vector<ModuleId> modules;
  // These two are by ModuleId.
  Edges imports;
  std::vector<std::uint32_t> dependants;
  // What is imported from outside the tree, with the numbers of the files that do so, in order.
  std::map<std::string_view, std::vector<std::size_t>> outside;
};

// It points into `tree`.
[[nodiscard]] ImportGraph build_import_graph(const Tree& tree,
                                             const std::vector<Manifest>& manifests);
// The sets of two or more modules in which each leads to all the others, the largest first.
[[nodiscard]] Edges find_cycles(const Edges& imports);

}  // namespace sandboxd::analysis
