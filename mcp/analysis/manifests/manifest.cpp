#include "mcp/analysis/manifests/manifest.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/path.h"
#include "git/ignore_rules.h"
#include "mcp/analysis/manifests/formats.h"

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kLongestField = 200;

struct Format {
  std::string name_pattern;
  std::string_view ecosystem;
  Result<> (*parse)(std::string_view, Manifest&);
};

const Format* format_of(std::string_view path) {
  static const std::vector<Format> formats{
      {"pyproject.toml", "python", parse_pyproject},
      {"Pipfile", "python", parse_pipfile},
      {"*requirements*.txt", "python", parse_requirements},
      {"setup.cfg", "python", parse_setup_cfg},
      {"setup.py", "python", parse_setup_py},
      {"package.json", "node", parse_package_json},
      {"pnpm-workspace.yaml", "node", parse_pnpm_workspace},
      {"pom.xml", "java", parse_pom},
      {"build.gradle", "java", parse_gradle},
      {"build.gradle.kts", "java", parse_gradle},
      {"settings.gradle", "java", parse_gradle},
      {"settings.gradle.kts", "java", parse_gradle},
      {"libs.versions.toml", "java", parse_version_catalog},
      {"Cargo.toml", "rust", parse_cargo},
      {"go.mod", "go", parse_go_mod},
      {"CMakeLists.txt", "native", parse_cmake},
      {"meson.build", "native", parse_meson},
      {"configure.ac", "native", [](std::string_view, Manifest&) { return Result<>{}; }},
      {"Makefile", "native", parse_makefile},
      {"makefile", "native", parse_makefile},
      {"GNUmakefile", "native", parse_makefile},
  };
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.ends_with(".txt") && name_of(parent_of(path)) == "requirements")
    name = "requirements.txt";
  const auto found = std::ranges::find_if(
      formats, [&](const Format& format) { return name_matches(format.name_pattern, name); });
  return found == formats.end() ? nullptr : &*found;
}

// Makes all line ends LF.
std::string normalize_line_ends(std::string text) {
  if (text.contains('\n')) std::erase(text, '\r');
  std::ranges::replace(text, '\r', '\n');
  return text;
}

void shorten(std::string& field) { field.resize(std::min(field.size(), kLongestField)); }

using ManifestsByFolder = std::multimap<std::size_t, const Manifest*>;

// Looks up `key` in the nearest manifest that defines it, in `child`'s folder or above.
std::optional<std::string> inherited(const Tree& tree, const ManifestsByFolder& definers,
                                     const Manifest& child, const std::string& key) {
  for (std::size_t folder = child.folder;; folder = tree.folders[folder].parent) {
    for (auto [next, end] = definers.equal_range(folder); next != end; ++next) {
      const Manifest& definer = *next->second;
      if (definer.ecosystem == child.ecosystem && definer.versions.contains(key))
        return definer.versions.at(key).substr(0, kLongestField);
    }
    if (folder == 0) return std::nullopt;
  }
}

void inherit_versions(const Tree& tree, std::vector<Manifest>& manifests) {
  ManifestsByFolder definers;
  for (const Manifest& manifest : manifests) {
    if (!manifest.versions.empty()) definers.emplace(manifest.folder, &manifest);
  }
  for (Manifest& manifest : manifests) {
    for (Dependency& dependency : manifest.dependencies) {
      std::string& version = dependency.version;
      if (version.empty())
        version = inherited(tree, definers, manifest, dependency.name).value_or("");
      // Properties may refer to each other, even in a cycle, so the steps are limited.
      for (int step = 0; step < 4 && version.starts_with("${"); ++step)
        version = inherited(tree, definers, manifest, version).value_or(version);
    }
  }
}

}  // namespace

Result<std::vector<Pattern::Groups>> matches_of(const char* pattern, std::string_view text) {
  static thread_local std::map<const char*, Pattern> compiled;
  if (!compiled.contains(pattern)) compiled.emplace(pattern, TRY(Pattern::compile(pattern)));
  return compiled.at(pattern).find_all(text);
}

bool is_manifest(std::string_view path) { return format_of(path) != nullptr; }

Result<Manifest> parse_manifest(const std::string& path, std::string_view bytes) {
  const Format* format = format_of(path);
  if (format == nullptr) return invalid(path + " is not a manifest");
  const std::string text = normalize_line_ends(TRY(in_context(decode_text(bytes), path)).utf8);
  if (text.contains('\0')) return invalid(path + ": it has a NUL byte");
  Manifest manifest{.path = path, .ecosystem = format->ecosystem};
  TRY(in_context(format->parse(text, manifest), path));
  std::erase_if(manifest.dependencies, [](const Dependency& one) { return one.name.empty(); });
  for (Dependency& dependency : manifest.dependencies) {
    for (std::string* field : {&dependency.name, &dependency.version, &dependency.scope})
      shorten(*field);
  }
  for (DeclaredEntry& entry : manifest.entry_points) {
    shorten(entry.name);
    shorten(entry.target);
  }
  shorten(manifest.name);
  return manifest;
}

std::vector<Manifest> read_manifests(const Tree& tree, const std::vector<std::string>& foreign,
                                     Warnings& warnings) {
  std::vector<Manifest> manifests;
  for (std::size_t index = 0; index < tree.folders.size();) {
    const Subtree& folder = tree.folders[index];
    if (index > 0 && std::ranges::count(foreign, name_of(folder.path)) > 0) {
      index = folder.end_of_folders;
      continue;
    }
    for (const File& file : tree.files_in(folder)) {
      if (!file.content || (file.content->manifest.empty() && file.stamp.size > 0)) continue;
      const Format* format = format_of(file.path);
      if (format == nullptr) continue;
      auto parsed = parse_manifest(file.path, file.content->manifest);
      if (!parsed) warnings.push_back(parsed.error().message);
      // Even a manifest that fails to parse shows that there is a project here.
      manifests.push_back(
          std::move(parsed).value_or(Manifest{.path = file.path, .ecosystem = format->ecosystem}));
      manifests.back().folder = index;
    }
    ++index;
  }
  inherit_versions(tree, manifests);
  return manifests;
}

}  // namespace sandboxd::analysis
