// The files in which a project declares what it needs and offers.
#pragma once

#include <map>
#include <set>

#include "base/units.h"
#include "mcp/analysis/tree.h"

namespace sandboxd::analysis {

inline constexpr std::uint64_t kLargestManifest = kMiB;

struct Dependency {
  std::string name;
  // As the manifest spells it. Empty for any.
  std::string version;
  // "runtime", "dev", "test", "build", "optional", or the ecosystem's own word.
  std::string scope;
  // What pip takes, with extras and markers, if building or testing needs it and no -r names it.
  std::string requirement;
};

struct DeclaredEntry {
  std::string name;
  std::string target;
};

struct Manifest {
  std::string path;
  // Into Tree::folders.
  std::size_t folder = 0;
  std::string_view ecosystem;
  // What other code imports it as.
  std::string name;
  std::vector<Dependency> dependencies;
  std::vector<DeclaredEntry> entry_points;
  // Patterns for the folders of the projects that are built along with this one.
  std::vector<std::string> members;
  // No pattern above can make it a member.
  bool stands_alone = false;
  // Its sections, scripts and targets, for the rules' `key:`.
  std::set<std::string> keys;
  // Versions that it and the manifests beneath it inherit: by dependency, or by "${property}".
  std::map<std::string, std::string> versions;
};

[[nodiscard]] bool is_manifest(std::string_view path);
// `path` only selects the format. A failure names it.
Result<Manifest> parse_manifest(const std::string& path, std::string_view bytes);
// The manifests in the tree, in its order, less those beneath a folder with a `foreign` name.
[[nodiscard]] std::vector<Manifest> read_manifests(const Tree& tree,
                                                   const std::vector<std::string>& foreign,
                                                   Warnings& warnings);

}  // namespace sandboxd::analysis
