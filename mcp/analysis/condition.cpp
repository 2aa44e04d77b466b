#include "mcp/analysis/condition.h"

#include <algorithm>

#include "base/path.h"
#include "git/ignore_rules.h"

namespace sandboxd::analysis {
namespace {

using Evidence = std::optional<std::string>;

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Finds a file or folder beneath `from` that matches `pattern`. A leading "**/" matches at any
// depth, and must be followed by exactly one name.
Evidence find_path(const Tree& tree, std::size_t from, std::string_view pattern, bool is_file) {
  const Subtree& folder = tree.folders[from];
  const bool anywhere = pattern.starts_with("**/");
  if (anywhere) pattern.remove_prefix(3);
  const std::string name(pattern.substr(0, pattern.find('/')));
  const bool last = name.size() == pattern.size();
  if (last && is_file) {
    for (const File& file : anywhere ? tree.files_beneath(folder) : tree.files_in(folder)) {
      if (name_matches(name, file.name())) return file.path;
    }
    return std::nullopt;
  }
  for (std::size_t next = from + 1; next < folder.end_of_folders;
       next = anywhere ? next + 1 : tree.folders[next].end_of_folders) {
    if (!name_matches(name, last_name(tree.folders[next].path))) continue;
    if (last) return tree.folders[next].path;
    if (Evidence found = find_path(tree, next, pattern.substr(name.size() + 1), is_file))
      return found;
  }
  return std::nullopt;
}

Evidence find_file(const Subject& subject, const std::string& pattern) {
  return find_path(*subject.tree, subject.folder, pattern, true);
}

Evidence find_folder(const Subject& subject, const std::string& pattern) {
  return find_path(*subject.tree, subject.folder, pattern, false);
}

Evidence find_language(const Subject& subject, const std::string& name) {
  for (const File& file : subject.tree->files_beneath(subject.tree->folders[subject.folder])) {
    if (file.language() != nullptr && file.language()->name == name) return file.path;
  }
  return std::nullopt;
}

template <std::string Dependency::* Field>
Evidence find_dependency(const Subject& subject, const std::string& pattern) {
  for (const Manifest* manifest : subject.manifests) {
    for (const Dependency& dependency : manifest->dependencies) {
      if (name_matches(pattern, dependency.*Field)) return manifest->path;
    }
  }
  return std::nullopt;
}

template <bool InMembersToo>
Evidence find_key(const Subject& subject, const std::string& key) {
  for (const Manifest* manifest : subject.manifests) {
    if ((InMembersToo || manifest->folder == subject.folder) && manifest->keys.contains(key))
      return manifest->path;
  }
  return std::nullopt;
}

Evidence find_import(const Subject& subject, const std::string& name) {
  const Subtree& folder = subject.tree->folders[subject.folder];
  const auto& outside = subject.graph->outside;
  for (auto next = outside.lower_bound(name);
       next != outside.end() && next->first.starts_with(name); ++next) {
    const auto& [import, files] = *next;
    if (import != name && !std::string_view("./:").contains(import[name.size()])) continue;
    const auto file = std::ranges::lower_bound(files, folder.first_file);
    if (file != files.end() && *file < folder.end_of_files) return subject.tree->files[*file].path;
  }
  return std::nullopt;
}

Evidence evidence_if(bool holds) { return holds ? Evidence("") : std::nullopt; }

Evidence find_alone(const Subject& subject, const std::string& /*none*/) {
  return evidence_if(subject.projects == 0);
}

Evidence find_several(const Subject& subject, const std::string& /*none*/) {
  return subject.projects > 1 ? Evidence(subject.last_project) : std::nullopt;
}

Evidence find_installs(const Subject& subject, const std::string& /*none*/) {
  return evidence_if(subject.installs);
}

}  // namespace

Result<Condition::Test> Condition::parse_test(std::string_view text) {
  static const std::map<std::string_view, decltype(Test::find)> finders{
      {"file", find_file},
      {"folder", find_folder},
      {"language", find_language},
      {"dependency", find_dependency<&Dependency::name>},
      {"scope", find_dependency<&Dependency::scope>},
      {"key", find_key<false>},
      {"any_key", find_key<true>},
      {"import", find_import},
      {"alone", find_alone},
      {"several", find_several},
      {"installs", find_installs}};
  const bool negated = text.starts_with('!');
  if (negated) text.remove_prefix(1);
  const std::string_view kind = text.substr(0, text.find(':'));
  if (!finders.contains(kind)) return invalid(cat("unknown test '", kind, "'"));
  return Test{finders.at(kind), std::string(text.substr(std::min(kind.size() + 1, text.size()))),
              negated};
}

Result<Condition> Condition::parse(std::string_view text) {
  Condition condition;
  for (const std::string_view group : split(text, ' ')) {
    std::vector<Test>& tests = condition.groups_.emplace_back();
    for (const std::string_view test : split(group, '|')) tests.push_back(TRY(parse_test(test)));
  }
  return condition;
}

std::optional<std::vector<std::string>> Condition::evidence(const Subject& subject) const {
  std::vector<std::string> paths;
  const auto passes = [&](const Test& test) {
    const Finding found = test.find(subject, test.argument);
    if (test.negated) return !found;
    if (found && !found->empty()) paths.push_back(*found);
    return found.has_value();
  };
  for (const std::vector<Test>& group : groups_) {
    if (std::ranges::none_of(group, passes)) return std::nullopt;
  }
  return paths;
}

}  // namespace sandboxd::analysis
