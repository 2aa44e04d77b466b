// The projects in a tree, and the commands that install, build, lint and test them.
#pragma once

#include "mcp/analysis/rules.h"

namespace sandboxd::analysis {

// One command for each of kSteps, to be run in the top folder. Empty if the step has none.
using Commands = std::array<std::string, kSteps.size()>;

struct Project {
  std::string folder;
  std::string name;
  const BuildRule* rule = nullptr;
  // The file that made the rule match.
  std::string evidence;
  // To be run in `folder`.
  Commands own_commands;
};

[[nodiscard]] std::vector<Project> find_projects(const Rules& rules, const Subject& whole_tree);

// Combines the commands of `projects`. Projects that would take a command past `most_bytes` are
// left out, with a warning.
[[nodiscard]] Commands commands_for(std::span<const Project> projects, std::size_t most_bytes,
                                    Warnings& warnings);

}  // namespace sandboxd::analysis
