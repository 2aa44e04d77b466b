// The embedded rules for builds, frameworks and layouts.
#pragma once

#include "mcp/analysis/condition.h"

namespace sandboxd::analysis {

// The build steps, in the order in which they run.
inline constexpr std::array<const char*, 4> kSteps{"install", "build", "lint", "test"};

struct Choice {
  Condition when;
  std::string text;
};

struct BuildRule {
  std::string name;
  std::string kind;
  std::string ecosystem;
  Condition when;
  // The rule applies only if the tree has no project of its ecosystem, and only at the top folder.
  bool fallback = false;
  // The rule's commands build every project of its ecosystem beneath its folder, not only the
  // listed members.
  bool covers_subfolders = false;
  // Values for {name} placeholders. All choices whose condition is true are joined.
  std::map<std::string, std::vector<Choice>, std::less<>> values;
  // The command for each step. The first choice whose condition is true is used.
  std::array<std::vector<Choice>, kSteps.size()> steps;
};

// A rule that detects a framework or a layout.
struct Sign {
  std::string name;
  std::string kind;
  Condition when;
};

struct Rules {
  std::vector<std::string> foreign_folders;
  std::vector<std::string> auxiliary_folders;
  // Within one ecosystem, the last matching rule wins.
  std::vector<BuildRule> builds;
  std::vector<Sign> frameworks;
  std::vector<Sign> layouts;
};

Result<Rules> load_rules();

}  // namespace sandboxd::analysis
