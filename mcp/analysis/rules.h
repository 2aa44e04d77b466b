// The embedded rules for builds, frameworks and layouts.
#pragma once

#include "mcp/analysis/condition.h"

namespace sandboxd::analysis {

// In the order in which they run.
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
  // It is for a tree that has no project of its ecosystem, and tried at the top alone.
  bool fallback = false;
  // Its commands build all that its ecosystem has beneath its folder, not only listed members.
  bool covers_subfolders = false;
  // The choices that hold are joined.
  std::map<std::string, std::vector<Choice>, std::less<>> values;
  // The first choice that holds is taken.
  std::array<std::vector<Choice>, kSteps.size()> steps;
};

// A framework or a layout.
struct Sign {
  std::string name;
  std::string kind;
  Condition when;
};

struct Rules {
  std::vector<std::string> foreign_folders;
  std::vector<std::string> auxiliary_folders;
  // In one ecosystem, the last that holds wins.
  std::vector<BuildRule> builds;
  std::vector<Sign> frameworks;
  std::vector<Sign> layouts;
};

Result<Rules> load_rules();

}  // namespace sandboxd::analysis
