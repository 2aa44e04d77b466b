// The language in which rules say when they apply: see docs/analysis.md.
#pragma once

#include "mcp/analysis/import_graph.h"

namespace sandboxd::analysis {

// What a condition is asked about: one project, or the whole tree.
struct Subject {
  const Tree* tree;
  const ImportGraph* graph;
  // Into Tree::folders.
  std::size_t folder = 0;
  std::vector<const Manifest*> manifests;
  // How many projects have been found, and the file that shows the last of them.
  std::size_t projects = 0;
  std::string_view last_project;
  // It has an install command.
  bool installs = false;
};

class Condition {
 public:
  static Result<Condition> parse(std::string_view text);
  // If it holds, the paths that show it.
  [[nodiscard]] std::optional<std::vector<std::string>> evidence(const Subject& subject) const;

 private:
  // If it holds, a path that shows it, or an empty one.
  using Finding = std::optional<std::string>;
  struct Test {
    Finding (*find)(const Subject&, const std::string&);
    std::string argument;
    bool negated = false;
  };
  static Result<Test> parse_test(std::string_view text);

  // One test of each group must pass.
  std::vector<std::vector<Test>> groups_;
};

}  // namespace sandboxd::analysis
