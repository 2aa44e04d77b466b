// Manifests: the files in which a project declares its dependencies and entry points.
#pragma once

#include <map>
#include <set>

#include "base/units.h"
#include "mcp/analysis/source/tree.h"

namespace sandboxd::analysis {

inline constexpr std::uint64_t kLargestManifest = kMiB;

struct Dependency {
  std::string name;
  // The version constraint as written in the manifest. Empty means any version.
  std::string version;
  // "runtime", "dev", "test", "build", "optional", or the ecosystem's own word.
  std::string scope;
  // The full pip requirement, with extras and markers. Set only if building or testing needs it and
  // it does not come from a requirements file (pip -r).
  std::string requirement;
};

struct DeclaredEntry {
  std::string name;
  std::string target;
};

struct Manifest {
  std::string path;
  // Index into Tree::folders.
  std::size_t folder = 0;
  std::string_view ecosystem;
  // The name under which other code imports the project.
  std::string name;
  std::vector<Dependency> dependencies;
  std::vector<DeclaredEntry> entry_points;
  // Patterns for the folders of the projects that are built along with this one.
  std::vector<std::string> members;
  // The `members` patterns of manifests in parent folders never include this project.
  bool stands_alone = false;
  // The manifest's sections, scripts and targets, for `key:` tests in rules.
  std::set<std::string> keys;
  // Versions inherited by this manifest and those beneath it, keyed by dependency or "${property}".
  std::map<std::string, std::string> versions;
};

[[nodiscard]] bool is_manifest(std::string_view path);
// `path` is not read. It selects the format, and appears in error messages.
Result<Manifest> parse_manifest(const std::string& path, std::string_view bytes);
// Returns the manifests in tree order, except those beneath a folder named in `foreign`.
[[nodiscard]] std::vector<Manifest> read_manifests(const Tree& tree,
                                                   const std::vector<std::string>& foreign,
                                                   Warnings& warnings);

}  // namespace sandboxd::analysis
