#pragma once

#include <unordered_map>
#include <unordered_set>

#include "mcp/analysis/manifest.h"

namespace sandboxd::analysis {

// A file's number in the tree. In Go and Java it is a folder's, plus the number of files.
using ModuleId = std::uint32_t;

// Nothing for a file in a language whose imports are not read.
[[nodiscard]] std::optional<ModuleId> module_of(const Tree& tree, const File& file);
[[nodiscard]] const std::string& path_of(const Tree& tree, ModuleId module);

// Finds the module that an import means, by each language's conventions and no build settings.
class ImportResolver {
 public:
  // Both must outlive it.
  ImportResolver(const Tree& tree, const std::vector<Manifest>& manifests);
  // Nothing for what comes from outside the tree.
  [[nodiscard]] std::optional<ModuleId> resolve(const File& from, std::string_view name) const;

 private:
  using Target = std::optional<ModuleId>;
  // By path without the extension. A folder stands for its __init__.py, index.js or mod.rs.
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
  // For each folder of the tree, the nearest first.
  std::vector<std::vector<std::string_view>> python_roots_;
  std::unordered_set<std::string_view> crate_roots_;
  // From the name that others import to its folder.
  Folders go_modules_;
  Folders node_packages_;
  Folders python_top_packages_;
  Folders crates_;
};

}  // namespace sandboxd::analysis
