#include "mcp/analysis/rules.h"

#include <algorithm>

#include "base/document.h"
#include "base/embed.h"
#include "mcp/analysis/rules_stamp.h"

namespace sandboxd::analysis {
namespace {

EMBED_FILE(build_rules, "mcp/analysis/rules/builds.json")
EMBED_FILE(framework_rules, "mcp/analysis/rules/frameworks.json")
EMBED_FILE(layout_rules, "mcp/analysis/rules/layouts.json")

Result<Condition> read_condition(const Node& node) {
  return node.locate(Condition::parse(TRY(node.string())));
}

// Reads a string, or a list of [condition, string] pairs.
Result<std::vector<Choice>> read_choices(const Node& node) {
  std::vector<Choice> choices;
  if (node.type == Node::Type::string) choices.push_back({.text = node.text});
  for (const Node& pair : node.children) {
    if (pair.children.size() != 2) return pair.error("expected a condition and a text");
    Condition when = TRY(read_condition(pair.children[0]));
    choices.push_back({std::move(when), pair.children[1].text});
  }
  return choices;
}

Result<BuildRule> read_build_rule(const Node& entry, const std::vector<BuildRule>& earlier) {
  TRY(entry.expect_keys({"like", "kind", "ecosystem", "when", "fallback", "covers_subfolders",
                         "values", "install", "build", "lint", "test"}));
  BuildRule rule;
  if (const Node* like = entry.find("like")) {
    const auto model = std::ranges::find(earlier, like->text, &BuildRule::name);
    if (model == earlier.end()) return like->error("no earlier rule has this name");
    rule = *model;
  }
  rule.name = entry.key;
  rule.fallback = entry.find("fallback") != nullptr;
  rule.covers_subfolders |= entry.find("covers_subfolders") != nullptr;
  if (const Node* kind = entry.find("kind")) rule.kind = kind->text;
  if (const Node* ecosystem = entry.find("ecosystem")) rule.ecosystem = ecosystem->text;
  if (const Node* when = entry.find("when")) rule.when = TRY(read_condition(*when));
  if (const Node* values = entry.find("values")) {
    for (const Node& value : values->children) rule.values[value.key] = TRY(read_choices(value));
  }
  for (std::size_t step = 0; step < kSteps.size(); ++step) {
    if (const Node* choices = entry.find(kSteps[step]))
      rule.steps[step] = TRY(read_choices(*choices));
  }
  return rule;
}

Result<std::vector<Sign>> read_signs(const char* name, std::string_view text) {
  const Node document = TRY(parse_document(name, text));
  std::vector<Sign> signs;
  for (const Node& kind : document.children) {
    for (const Node& sign : kind.children) {
      Condition when = TRY(read_condition(sign));
      signs.push_back({sign.key, kind.key, std::move(when)});
    }
  }
  return signs;
}

}  // namespace

Result<Rules> load_rules() {
  const Node document = TRY(parse_document("builds.json", build_rules()));
  Rules rules;
  rules.foreign_folders = TRY(document.strings("foreign"));
  rules.auxiliary_folders = TRY(document.strings("auxiliary"));
  for (const Node& entry : document.find("builds")->children)
    rules.builds.push_back(TRY(read_build_rule(entry, rules.builds)));
  rules.frameworks = TRY(read_signs("frameworks.json", framework_rules()));
  rules.layouts = TRY(read_signs("layouts.json", layout_rules()));
  return rules;
}

}  // namespace sandboxd::analysis
