#pragma once

#include "mcp/analysis/projects.h"

namespace sandboxd::analysis {

// Everything known about a tree. The members point into each other, so do not copy or move it.
struct Codebase {
  Languages languages;
  Rules rules;
  Tree tree;
  std::vector<Manifest> manifests;
  ImportGraph graph;
  std::vector<Project> projects;
  Warnings warnings;
  std::size_t files_read = 0;
  std::size_t files_tagged = 0;

  [[nodiscard]] Subject as_subject() const {
    Subject subject{.tree = &tree, .graph = &graph, .projects = projects.size()};
    if (!projects.empty()) subject.last_project = projects.back().evidence;
    for (const Manifest& manifest : manifests) subject.manifests.push_back(&manifest);
    return subject;
  }
};

}  // namespace sandboxd::analysis
