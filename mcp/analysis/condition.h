// The language in which rules say when they apply: see docs/analysis.md.
#pragma once

#include "mcp/analysis/import_graph.h"

namespace sandboxd::analysis {

// What a condition is evaluated against: one project, or the whole tree.
struct Subject {
  const Tree* tree;
  const ImportGraph* graph;
  // Index into Tree::folders.
  std::size_t folder = 0;
  std::vector<const Manifest*> manifests;
  // How many projects have been found, and the file that identified the last one.
  std::size_t projects = 0;
  std::string_view last_project;
  // The project has an install command.
  bool installs = false;
};

class Condition {
 public:
  static Result<Condition> parse(std::string_view text);
  // Returns the paths that satisfy the condition, or nullopt if it is false.
  [[nodiscard]] std::optional<std::vector<std::string>> evidence(const Subject& subject) const;

 private:
  // The path that satisfied a test (empty if no path is involved), or nullopt if the test failed.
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
