#include "git/ignore_rules.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/path.h"
#include "base/text.h"

namespace sandboxd {
namespace {

bool is_literal(char letter) {
  return letter != '*' && letter != '?' && letter != '[' && letter != ']' && letter != '\\';
}

// Backtracks only to the last "**", so no pattern takes exponential time.
bool path_matches(const std::vector<std::string>& patterns,
                  const std::vector<std::string_view>& names) {
  std::size_t next = 0;
  std::size_t after_stars = 0;
  std::size_t skipped_to = 0;
  for (std::size_t index = 0; index < names.size();) {
    if (next < patterns.size() && patterns[next] == "**") {
      after_stars = ++next;
      skipped_to = index;
    } else if (next < patterns.size() && name_matches(patterns[next], names[index])) {
      ++next;
      ++index;
    } else if (after_stars > 0) {
      next = after_stars;
      index = ++skipped_to;
    } else {
      return false;
    }
  }
  return next == patterns.size();
}

}  // namespace

bool name_matches(const std::string& pattern, std::string_view name) {
  // Most names differ in the first or last character, which is much cheaper to test than fnmatch.
  if (!pattern.empty() && !name.empty()) {
    if (is_literal(pattern.front()) && pattern.front() != name.front()) return false;
    if (is_literal(pattern.back()) && pattern.back() != name.back()) return false;
  }
  return fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

void IgnoreRules::add(std::string_view folder, std::string_view lines) {
  if (lines.starts_with("\xef\xbb\xbf")) lines.remove_prefix(3);
  for (std::string_view line : split(lines, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#')) continue;
    Rule rule{.folder = std::string(folder),
              .negated = line.starts_with('!'),
              .folders_only = line.ends_with('/')};
    if (rule.negated) line.remove_prefix(1);
    if (rule.folders_only) line.remove_suffix(1);
    rule.anchored = line.contains('/');
    for (const std::string_view name : split(line, '/')) rule.names.emplace_back(name);
    if (!rule.names.empty()) rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::matches(std::string_view path, bool is_folder) const {
  if (rules_.empty()) return false;
  const std::string name = name_of(path);
  for (const Rule& rule : std::views::reverse(rules_)) {
    if (rule.folders_only && !is_folder) continue;
    if (!name_matches(rule.names.back(), name) || !is_within(path, rule.folder)) continue;
    if (!rule.anchored || path_matches(rule.names, split(path.substr(rule.folder.size()), '/')))
      return !rule.negated;
  }
  return false;
}

ProtectedPaths::ProtectedPaths(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    // Escape a leading '!', so that no pattern can remove a protection.
    const std::string line = cat(pattern.starts_with('!') ? "\\" : "", lowercase(pattern));
    rules_.add("", line);
    for (std::string parent = parent_of(line); !parent.empty() && parent != "/";
         parent = parent_of(parent)) {
      if (name_of(parent) != "**") parents_.add("", "/" + parent);
    }
  }
}

bool ProtectedPaths::matches(std::string_view path, mode_t mode) const {
  const std::string lower = lowercase(path);
  return rules_.matches(lower, S_ISDIR(mode) || S_ISLNK(mode)) ||
         (S_ISLNK(mode) && parents_.matches(lower, true));
}

bool is_git_control_file(std::string_view path_in_git_folder) {
  constexpr std::array<std::string_view, 7> kControlFiles{
      "hooks", "config", "config.worktree", "commondir", "gitdir", "alternates", "attributes"};
  const std::string path = lowercase(path_in_git_folder);
  for (const std::string_view name : split(path, '/')) {
    // Names under refs/ are arbitrary: a branch may be called "config".
    if (name == "refs") return false;
    if (std::ranges::count(kControlFiles, name) > 0) return true;
  }
  return false;
}

}  // namespace sandboxd
