#include "host/toolchain_rules.h"

#include "base/document.h"
#include "base/path.h"
#include "policy/builtin.h"

namespace sandboxd {

namespace {

const std::map<std::string, std::string> kXdgDefaults{{"XDG_CACHE_HOME", ".cache"},
                                                      {"XDG_CONFIG_HOME", ".config"},
                                                      {"XDG_DATA_HOME", ".local/share"},
                                                      {"XDG_STATE_HOME", ".local/state"}};

Result<ToolchainRule> parse_rule(const Node& node) {
  TRY(node.expect_keys({"name", "roots", "marker", "own", "read_only", "programs", "caches",
                        "settings", "copied", "commands", "defines", "adds", "hide", "check"}));
  const auto text_of = [&](const char* key) {
    const Node* found = node.find(key);
    return found == nullptr ? "" : found->text;
  };
  ToolchainRule rule{.roots = TRY(node.strings("roots")),
                     .marker = text_of("marker"),
                     .is_own = text_of("own") == "true",
                     .defines = text_of("defines")};
  for (const auto& [key, list] : {std::pair{"read_only", &rule.read_only},
                                  {"programs", &rule.programs},
                                  {"caches", &rule.caches},
                                  {"settings", &rule.settings},
                                  {"commands", &rule.commands},
                                  {"hide", &rule.hide},
                                  {"check", &rule.check}})
    *list = TRY(node.strings(key));
  if (const Node* copied = node.find("copied")) {
    for (const Node& file : copied->children)
      rule.copied[file.key] = TRY(copied->strings(file.key));
  }
  if (const Node* adds = node.find("adds")) {
    for (const Node& file : adds->children) rule.adds[file.key] = file.text;
  }
  return rule;
}

std::string variable_in(std::string_view pattern) {
  return std::string(pattern.starts_with('$') ? pattern.substr(1, pattern.find('/') - 1) : "");
}

}  // namespace

const std::vector<ToolchainRule>& toolchain_rules() {
  static const std::vector<ToolchainRule> rules = [] {
    // The text is built in, so a mistake in it fails every test.
    const Node root = parse_document("toolchains.json", builtin_toolchains()).value();
    std::vector<ToolchainRule> parsed;
    parsed.reserve(root.children.size());
    for (const Node& node : root.children) parsed.push_back(parse_rule(node).value());
    return parsed;
  }();
  return rules;
}

std::string expand_root(std::string_view pattern, const Environment& environment,
                        const std::string& home) {
  std::string path = expand_home(pattern, home);
  if (const std::string name = variable_in(pattern); !name.empty()) {
    const auto variable = environment.find(name);
    // GOPATH is a list, and Go writes to its first entry.
    path =
        variable == environment.end() ? "" : variable->second.substr(0, variable->second.find(':'));
    if (!path.starts_with('/') && kXdgDefaults.contains(name))
      path = join_path(home, kXdgDefaults.at(name));
    if (!path.empty()) path += pattern.substr(name.size() + 1);
  }
  return path.starts_with('/') ? absolute_path(path, "/") : "";
}

std::vector<std::string> xdg_folders(const Environment& environment) {
  std::vector<std::string> folders;
  for (const auto& [name, value] : environment) {
    if (kXdgDefaults.contains(name) && value.starts_with('/'))
      folders.push_back(absolute_path(value, "/"));
  }
  return folders;
}

std::vector<std::string> toolchain_variables() {
  std::vector<std::string> names;
  for (const ToolchainRule& rule : toolchain_rules()) {
    for (const std::string& root : rule.roots) {
      if (std::string name = variable_in(root); !name.empty() && !kXdgDefaults.contains(name))
        names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace sandboxd
