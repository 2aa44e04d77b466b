#include "mcp/analysis/import_graph.h"

#include <algorithm>

#include "base/process/parallel.h"

namespace sandboxd::analysis {
namespace {

using OutsideImports = std::vector<std::pair<std::string_view, std::size_t>>;

// Writes only the edges of the folder's own modules, so folders can be linked in parallel.
OutsideImports link_folder(const Tree& tree, const Subtree& folder, const ImportResolver& resolver,
                           Edges& imports) {
  OutsideImports outside;
  // An import means the same in every file of a folder, except in Rust.
  std::unordered_map<std::string_view, std::optional<ModuleId>> known;
  const Language* known_for = nullptr;
  for (std::size_t number = folder.first_file; number < folder.end_of_own_files; ++number) {
    const File& file = tree.files[number];
    const auto module = module_of(tree, file);
    if (!module) continue;
    const ImportStyle style = file.language()->imports;
    if (known_for == nullptr || known_for->imports != style || style == ImportStyle::rust)
      known.clear();
    known_for = file.language();
    // A Go test may import a package that imports the package under test. That is not a cycle.
    const bool adds_edges = !file.path.ends_with("_test.go");
    for (const std::string_view name : split(file.content->facts.imports, '\n')) {
      const auto [entry, is_new] = known.try_emplace(name);
      std::optional<ModuleId>& target = entry->second;
      if (is_new) target = resolver.resolve(file, name);
      if (is_new && !target) outside.emplace_back(name, number);
      if (adds_edges && target && target != module) imports[*module].push_back(*target);
    }
  }
  return outside;
}

// Tarjan's algorithm, with an explicit stack because an import chain can be as long as the tree.
class CycleFinder {
 public:
  explicit CycleFinder(const Edges& imports) : imports_(imports), marks_(imports.size()) {}

  Edges run() && {
    for (ModuleId start = 0; start < imports_.size(); ++start) {
      if (marks_[start].order == 0 && !imports_[start].empty()) enter(start);
      while (!path_.empty()) advance();
    }
    return std::move(cycles_);
  }

 private:
  struct Mark {
    std::uint32_t order = 0;
    std::uint32_t lowest = 0;
    std::uint32_t next_edge = 0;
    bool open = false;
  };

  void enter(ModuleId module) {
    ++entered_;
    marks_[module] = {.order = entered_, .lowest = entered_, .open = true};
    path_.push_back(module);
    open_.push_back(module);
  }

  void advance() {
    const ModuleId module = path_.back();
    Mark& mark = marks_[module];
    if (mark.next_edge == imports_[module].size()) {
      path_.pop_back();
      if (mark.lowest == mark.order) close(module);
      return;
    }
    // An edge to an unvisited module is examined again on return. Only then does next_edge advance.
    const ModuleId target = imports_[module][mark.next_edge];
    if (marks_[target].order == 0) {
      enter(target);
      return;
    }
    if (marks_[target].open) mark.lowest = std::min(mark.lowest, marks_[target].lowest);
    ++mark.next_edge;
  }

  void close(ModuleId root) {
    std::vector<ModuleId> members;
    while (marks_[root].open) {
      members.push_back(open_.back());
      marks_[open_.back()].open = false;
      open_.pop_back();
    }
    std::ranges::sort(members);
    if (members.size() > 1) cycles_.push_back(std::move(members));
  }

  const Edges& imports_;
  std::vector<Mark> marks_;
  std::vector<ModuleId> path_;
  std::vector<ModuleId> open_;
  std::uint32_t entered_ = 0;
  Edges cycles_;
};

}  // namespace

ImportGraph build_import_graph(const Tree& tree, const std::vector<Manifest>& manifests) {
  const ImportResolver resolver(tree, manifests);
  const std::size_t size = tree.files.size() + tree.folders.size();
  ImportGraph graph{.imports = Edges(size), .dependants = std::vector<std::uint32_t>(size)};
  std::vector<OutsideImports> outside(tree.folders.size());
  best_effort(in_parallel(tree.folders.size(), [&](std::size_t folder) {
    outside[folder] = link_folder(tree, tree.folders[folder], resolver, graph.imports);
    return Result<>{};
  }));
  for (const OutsideImports& of_folder : outside) {
    for (const auto& [name, file] : of_folder) graph.outside[name].push_back(file);
  }
  std::vector<bool> listed(size);
  for (const File& file : tree.files) {
    const auto module = module_of(tree, file);
    if (!module || listed[*module]) continue;
    listed[*module] = true;
    graph.modules.push_back(*module);
    std::vector<ModuleId>& targets = graph.imports[*module];
    std::ranges::sort(targets);
    targets.erase(std::ranges::unique(targets).begin(), targets.end());
    for (const ModuleId target : targets) ++graph.dependants[target];
  }
  return graph;
}

Edges find_cycles(const Edges& imports) {
  Edges cycles = CycleFinder(imports).run();
  std::ranges::stable_sort(cycles, std::greater{}, &std::vector<ModuleId>::size);
  return cycles;
}

}  // namespace sandboxd::analysis
