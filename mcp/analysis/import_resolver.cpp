#include "mcp/analysis/import_resolver.h"

#include <algorithm>

#include "base/path.h"

namespace sandboxd::analysis {
namespace {

// At most this many headers with the same file name are considered for one include.
constexpr std::size_t kMostIncludeCandidates = 256;

// Like parent_of, but does not allocate: a large tree has about 100,000 imports.
std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view stem_of(std::string_view path) {
  const std::size_t mark = path.find_last_of("./");
  return mark < path.size() && path[mark] == '.' ? path.substr(0, mark) : path;
}

std::string follow(std::string_view folder, std::string_view relative) {
  return absolute_path(relative, cat('/', folder)).substr(1);
}

template <class Map>
std::optional<typename Map::mapped_type> entry_of(const Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

// Finds the module beneath `base` that matches the longest prefix of `path`. The rest of `path`
// names something inside that module.
std::optional<ModuleId> deepest_module(const std::unordered_map<std::string_view, ModuleId>& stems,
                                       std::string_view base, std::string_view path) {
  const std::string whole = join_path(base, path);
  for (std::string_view stem = whole; stem.size() > base.size(); stem = folder_of(stem)) {
    if (const auto module = entry_of(stems, stem)) return module;
  }
  return std::nullopt;
}

bool is_crate_root(const File& file) { return file.name() == "lib.rs" || file.name() == "main.rs"; }

std::string_view rust_stem_of(const File& file) {
  return is_crate_root(file) || file.name() == "mod.rs" ? folder_of(file.path) : stem_of(file.path);
}

}  // namespace

std::optional<ModuleId> module_of(const Tree& tree, const File& file) {
  const ImportStyle style =
      file.language() == nullptr ? ImportStyle::none : file.language()->imports;
  if (style == ImportStyle::none) return std::nullopt;
  if (style == ImportStyle::go || style == ImportStyle::java)
    return static_cast<ModuleId>(tree.files.size() + file.folder);
  return static_cast<ModuleId>(&file - tree.files.data());
}

const std::string& path_of(const Tree& tree, ModuleId module) {
  return module < tree.files.size() ? tree.files[module].path
                                    : tree.folders[module - tree.files.size()].path;
}

ImportResolver::ImportResolver(const Tree& tree, const std::vector<Manifest>& manifests)
    : tree_(tree) {
  for (const File& file : tree.files) {
    if (const auto module = module_of(tree, file)) add_file(file, *module);
  }
  for (const Manifest& manifest : manifests) add_manifest(manifest);
  if (!python_.empty()) find_python_roots();
}

// Any ancestor folder of a file may be on Python's module path, unless that folder is a package.
void ImportResolver::find_python_roots() {
  for (const Subtree& subtree : tree_.folders) {
    std::vector<std::string_view>& roots = python_roots_.emplace_back();
    for (std::string_view folder = subtree.path; !folder.empty(); folder = folder_of(folder)) {
      if (!python_packages_.contains(folder)) roots.push_back(folder);
    }
    roots.emplace_back();
  }
}

void ImportResolver::add_file(const File& file, ModuleId module) {
  const std::string_view folder = folder_of(file.path);
  switch (file.language()->imports) {
    case ImportStyle::c: c_files_by_name_[file.name()].push_back(module); break;
    case ImportStyle::go: go_folders_[folder] = module; break;
    case ImportStyle::java:
      // Tests declare the same package as the code they test, so prefer the non-test folder.
      if (auto& known =
              java_packages_.try_emplace(file.content->facts.package, module).first->second;
          known != module && is_test(path_of(tree_, known) + "/"))
        known = module;
      break;
    case ImportStyle::javascript:
      javascript_[stem_of(file.path)] = module;
      if (stem_of(file.name()) == "index") javascript_.emplace(folder, module);
      break;
    case ImportStyle::python:
      python_.emplace(stem_of(file.path), module);
      if (file.name() != "__init__.py") break;
      python_[folder] = module;
      python_packages_.insert(folder);
      if (!python_packages_.contains(folder_of(folder)) && !is_test(file.path))
        python_top_packages_.emplace(folder.substr(folder.rfind('/') + 1), folder_of(folder));
      break;
    case ImportStyle::rust:
      rust_.emplace(rust_stem_of(file), module);
      if (is_crate_root(file)) crate_roots_.insert(folder);
      break;
    case ImportStyle::none: break;
  }
}

void ImportResolver::add_manifest(const Manifest& manifest) {
  if (manifest.name.empty()) return;
  const std::string_view folder = folder_of(manifest.path);
  if (manifest.ecosystem == "go") go_modules_.emplace(manifest.name, folder);
  if (manifest.ecosystem == "node") node_packages_.emplace(manifest.name, folder);
  if (manifest.ecosystem == "rust") crates_.emplace(manifest.name, folder);
}

std::optional<ModuleId> ImportResolver::resolve(const File& from, std::string_view name) const {
  switch (from.language()->imports) {
    case ImportStyle::c: return resolve_c(from, name);
    case ImportStyle::go: return resolve_go(name);
    case ImportStyle::java: return entry_of(java_packages_, name);
    case ImportStyle::javascript: return resolve_javascript(from, name);
    case ImportStyle::python: return resolve_python(from, name);
    case ImportStyle::rust: return resolve_rust(from, name);
    case ImportStyle::none: break;
  }
  return std::nullopt;
}

// The include path is unknown, so this picks the nearest file whose path ends with `name`.
ImportResolver::Target ImportResolver::resolve_c(const File& from, std::string_view name) const {
  const auto candidates = c_files_by_name_.find(name.substr(name.rfind('/') + 1));
  if (candidates == c_files_by_name_.end()) return std::nullopt;
  const std::string_view folder = folder_of(from.path);
  const std::string beside = name.starts_with('.') ? follow(folder, name) : join_path(folder, name);
  Target nearest;
  std::ptrdiff_t most_shared = -1;
  for (const ModuleId module :
       std::span(candidates->second)
           .first(std::min(candidates->second.size(), kMostIncludeCandidates))) {
    const std::string& path = tree_.files[module].path;
    if (path == beside) return module;
    if (!path.ends_with(name) || (path != name && path[path.size() - name.size() - 1] != '/'))
      continue;
    const std::ptrdiff_t shared = std::ranges::mismatch(path, from.path).in1 - path.begin();
    if (shared > most_shared) nearest = module;
    most_shared = std::max(most_shared, shared);
  }
  return nearest;
}

ImportResolver::Target ImportResolver::resolve_go(std::string_view name) const {
  for (std::string_view module = name; !module.empty(); module = folder_of(module)) {
    if (const auto folder = entry_of(go_modules_, module))
      return entry_of(go_folders_, join_path(*folder, relative_to(name, module)));
  }
  // The standard library's packages are imported without their module's name.
  const auto standard = entry_of(go_modules_, "std");
  return standard ? entry_of(go_folders_, join_path(*standard, name)) : std::nullopt;
}

ImportResolver::Target ImportResolver::resolve_javascript(const File& from,
                                                          std::string_view name) const {
  const auto at = [&](std::string_view folder, std::string_view relative) {
    const std::string path = follow(folder, relative);
    const Target module = entry_of(javascript_, path);
    // A TypeScript import names the compiled file, so any script extension matches.
    const std::string_view extension = std::string_view(path).substr(stem_of(path).size());
    const bool script = extension.ends_with("js") || extension.ends_with("ts") ||
                        extension.ends_with("sx") || extension == ".vue" || extension == ".svelte";
    return module || !script ? module : entry_of(javascript_, stem_of(path));
  };
  if (name.starts_with('.')) return at(folder_of(from.path), name);
  // "@/" is the usual alias for the src folder.
  if (const std::size_t src = from.path.rfind("src/"); name.starts_with("@/"))
    return at(src == std::string::npos ? "" : from.path.substr(0, src + 3), name.substr(2));
  for (std::string_view package = name; !package.empty(); package = folder_of(package)) {
    const auto folder = entry_of(node_packages_, package);
    if (!folder) continue;
    const std::string rest = relative_to(name, package);
    const Target module = at(join_path(*folder, "src"), rest);
    return module ? module : at(*folder, rest);
  }
  return std::nullopt;
}

ImportResolver::Target ImportResolver::resolve_python(const File& from,
                                                      std::string_view name) const {
  const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
  std::string path(name.substr(dots));
  std::ranges::replace(path, '.', '/');
  if (dots > 0) {
    std::string_view folder = from.path;
    for (std::size_t level = 0; level < dots; ++level) folder = folder_of(folder);
    const Target module = deepest_module(python_, folder, path);
    return module ? module : entry_of(python_, folder);
  }
  for (const std::string_view root : python_roots_[from.folder]) {
    if (const Target module = deepest_module(python_, root, path)) return module;
  }
  const auto root = entry_of(python_top_packages_, name.substr(0, name.find('.')));
  return deepest_module(python_, root.value_or("src"), path);
}

ImportResolver::Target ImportResolver::resolve_rust(const File& from, std::string_view name) const {
  const std::vector<std::string_view> names = split(name, ':');
  if (names.empty()) return std::nullopt;
  std::span rest(names);
  std::string base(rust_stem_of(from));
  if (names[0] == "super") {
    for (; !rest.empty() && rest[0] == "super"; rest = rest.subspan(1)) base = parent_of(base);
  } else if (names[0] == "crate") {
    while (!base.empty() && !crate_roots_.contains(base)) base = parent_of(base);
    rest = rest.subspan(1);
  } else if (const auto crate = entry_of(crates_, names[0])) {
    base = join_path(*crate, "src");
    rest = rest.subspan(1);
  } else {
    return deepest_module(rust_, base, join(rest.subspan(names[0] == "self" ? 1 : 0), "/"));
  }
  const Target module = deepest_module(rust_, base, join(rest, "/"));
  return module ? module : entry_of(rust_, base);
}

}  // namespace sandboxd::analysis
