#pragma once

#include <unordered_map>
#include <unordered_set>

#include "mcp/analysis/manifests/manifest.h"

namespace sandboxd::analysis {

// A file's index in the tree. In Go and Java a module is a folder, and its id is the folder's index
// plus the number of files.
using ModuleId = std::uint32_t;

// Returns nullopt if imports are not parsed for the file's language.
[[nodiscard]] std::optional<ModuleId> module_of(const Tree& tree, const File& file);
[[nodiscard]] const std::string& path_of(const Tree& tree, ModuleId module);

// Finds the module that an import refers to. It uses each language's conventions, and ignores build
// settings.
class ImportResolver {
 public:
  // `tree` and `manifests` must outlive the resolver.
  ImportResolver(const Tree& tree, const std::vector<Manifest>& manifests);
  // Returns nullopt for an import from outside the tree.
  [[nodiscard]] std::optional<ModuleId> resolve(const File& from, std::string_view name) const;

 private:
  using Target = std::optional<ModuleId>;
  // Keyed by path without the extension. A folder stands for its __init__.py, index.js or mod.rs.
  using Stems = std::unordered_map<std::string_view, ModuleId>;
  using Folders = std::unordered_map<std::string_view, std::string_view>;

  void add_file(const File& file, ModuleId module);
  void add_manifest(const Manifest& manifest);
  void find_python_roots();
  [[nodiscard]] Target resolve_c(const File& from, std::string_view name) const;
  [[nodiscard]] Target resolve_go(std::string_view name) const;
  [[nodiscard]] Target resolve_javascript(const File& from, std::string_view name) const;
  [[nodiscard]] Target resolve_python(const File& from, std::string_view name) const;
  [[nodiscard]] Target resolve_rust(const File& from, std::string_view name) const;

  const Tree& tree_;
  std::unordered_map<std::string_view, std::vector<ModuleId>> c_files_by_name_;
  Stems go_folders_;
  Stems java_packages_;
  Stems javascript_;
  Stems python_;
  Stems rust_;
  std::unordered_set<std::string_view> python_packages_;
  // The possible import roots for each folder of the tree, nearest first.
  std::vector<std::vector<std::string_view>> python_roots_;
  std::unordered_set<std::string_view> crate_roots_;
  // These map a package's import name to its folder.
  Folders go_modules_;
  Folders node_packages_;
  Folders python_top_packages_;
  Folders crates_;
};

}  // namespace sandboxd::analysis
