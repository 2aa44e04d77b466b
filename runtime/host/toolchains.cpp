#include "host/toolchains.h"

#include <algorithm>

#include "base/document.h"
#include "base/path.h"
#include "policy/builtin.h"

namespace sandboxd {
namespace {

struct Rule {
  std::vector<std::string> roots;
  std::string marker;
  std::vector<std::string> read_only;
  std::vector<std::string> caches;
  std::vector<std::string> settings;
  std::vector<std::string> hide;
};

Result<std::vector<Rule>> parse_rules() {
  std::vector<Rule> rules;
  for (const Node& node : TRY(parse_document("toolchains.json", builtin_toolchains())).children) {
    TRY(node.expect_keys({"name", "roots", "marker", "read_only", "caches", "settings", "hide"}));
    Rule& rule = rules.emplace_back();
    if (const Node* marker = node.find("marker")) rule.marker = TRY(marker->string());
    rule.roots = TRY(node.strings("roots"));
    rule.read_only = TRY(node.strings("read_only"));
    rule.caches = TRY(node.strings("caches"));
    rule.settings = TRY(node.strings("settings"));
    rule.hide = TRY(node.strings("hide"));
  }
  return rules;
}

const Result<std::vector<Rule>>& builtin_rules() {
  static const Result<std::vector<Rule>> rules = parse_rules();
  return rules;
}

class Finder {
 public:
  Finder(HostFiles& files, const std::string& home, const std::vector<std::string>& untrusted)
      : files_(files), real_home_(files_.real_path(home).value_or(home)), untrusted_(untrusted) {}

  Toolchains take() { return std::move(found_); }

  void try_root(const Rule& rule, const std::string& root) {
    if (!files_.exists(join_path(root, rule.marker)) || is_untrusted(root)) return;
    const auto real_root = files_.real_path(root);
    if (!real_root || is_untrusted(*real_root)) return;
    for (const std::string& part : rule.read_only) add(root, part, *real_root, false);
    // A cache may resolve to anywhere, because people move caches to other disks and leave a
    // symlink.
    for (const std::string& part : rule.caches) add(root, part, "/", true);
    for (const std::string& part : rule.settings) {
      const auto text = files_.read(join_path(root, part));
      if (text && !may_hold_credential(*text)) add(root, part, "/", false);
    }
    for (const std::string& pattern : rule.hide) add_credentials(join_path(root, pattern));
  }

 private:
  void add_credentials(const std::string& pattern) {
    const std::size_t star = pattern.rfind("/*/");
    if (star == std::string::npos) {
      found_.credentials.push_back(pattern);
      return;
    }
    const std::string folder = pattern.substr(0, star);
    for (const std::string& name : files_.names_in(folder)) {
      found_.credentials.push_back(cat(folder, '/', name, pattern.substr(star + 2)));
    }
  }

  [[nodiscard]] bool is_untrusted(const std::string& path) const {
    return std::ranges::any_of(untrusted_,
                               [&](const auto& folder) { return is_within(path, folder); });
  }

  void add(const std::string& root, const std::string& part, const std::string& boundary,
           bool is_cache) {
    std::string path = absolute_path(part, root);
    if (!files_.exists(path) || std::ranges::count(found_.parts, path, &ToolchainPart::path) > 0)
      return;
    const auto real = files_.real_path(path);
    // A variable that points at the home folder must not reveal it.
    if (!real || !is_within(*real, boundary) || is_within(real_home_, *real)) return;
    found_.parts.push_back({std::move(path), *real, is_cache});
  }

  HostFiles& files_;
  std::string real_home_;
  const std::vector<std::string>& untrusted_;
  Toolchains found_;
};

}  // namespace

Result<Toolchains> find_toolchains(HostFiles& files, const std::string& home,
                                   const Environment& environment,
                                   const std::vector<std::string>& untrusted) {
  const auto& rules = builtin_rules();
  if (!rules) return fail(rules.error());
  Finder finder(files, home, untrusted);
  for (const Rule& rule : *rules) {
    std::string previous;
    for (const std::string& pattern : rule.roots) {
      std::string root = expand_home(pattern, home);
      if (pattern.starts_with('$')) {
        const auto variable = environment.find(pattern.substr(1));
        if (variable == environment.end()) continue;
        // GOPATH is a list, and Go writes to its first entry.
        root = variable->second.substr(0, variable->second.find(':'));
      }
      if (root.starts_with('/') && root != previous)
        finder.try_root(rule, absolute_path(root, "/"));
      previous = root;
    }
  }
  return finder.take();
}

std::vector<std::string> toolchain_variables() {
  std::vector<std::string> names;
  for (const Rule& rule : builtin_rules().value_or(std::vector<Rule>{})) {
    for (const std::string& root : rule.roots) {
      if (root.starts_with('$')) names.push_back(root.substr(1));
    }
  }
  return names;
}

bool may_hold_credential(std::string_view settings) {
  const std::string text = lowercase(settings);
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    // Search the key names, not the values. Cutting at the last '=' includes an inline table's
    // keys.
    const std::string_view names = line.substr(0, line.rfind('='));
    constexpr std::array kWords{"token", "password", "secret", "credential",
                                "auth",  "key",      "[env]"};
    const bool is_url_with_user = line.find('@', line.find("://")) != std::string_view::npos;
    return is_url_with_user ||
           std::ranges::any_of(kWords, [&](const char* word) { return names.contains(word); });
  });
}

}  // namespace sandboxd
