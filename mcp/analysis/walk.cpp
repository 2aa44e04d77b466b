#include "mcp/analysis/walk.h"

#include <memory>

#include "base/encoding.h"
#include "base/path.h"
#include "base/process/parallel.h"
#include "git/ignore_rules.h"

namespace sandboxd::analysis {
namespace {

constexpr int kDeepestFolder = 64;
constexpr std::size_t kLongestPath = 1024;
constexpr std::size_t kMostNames = 500'000;
constexpr std::size_t kMostIgnoreRules = 4000;

struct Visit {
  std::string path;
  // Shared with the parent folder, unless this folder adds ignore rules.
  std::shared_ptr<const IgnoreRules> ignored;
  int depth = 0;
  std::vector<File> files;
  std::vector<Visit> children;
  Warnings warnings;
};

void add_ignore_file(const Folder& folder, const std::string& name, Visit& visit) {
  const auto status = folder.status(name);
  if (!status || !S_ISREG(status->st_mode)) return;
  const auto bytes = folder.read(name);
  const auto text = bytes ? decode_text(*bytes) : fail(bytes.error());
  auto rules = std::make_shared<IgnoreRules>(*visit.ignored);
  if (text) rules->add(visit.path, text->utf8);
  if (text && rules->size() <= kMostIgnoreRules) {
    visit.ignored = std::move(rules);
  } else {
    visit.warnings.push_back(cat(join_path(visit.path, name), " is not honoured: ",
                                 text ? "there are too many rules" : text.error().message));
  }
}

using Entries = std::vector<Folder::Entry>;

Result<Entries> sorted_entries(const Folder& folder) {
  Entries entries = TRY(folder.entries());
  std::ranges::sort(entries, {}, &Folder::Entry::name);
  return entries;
}

bool has_name(const Entries& sorted, std::string_view name) {
  return std::ranges::binary_search(sorted, name, std::less(), &Folder::Entry::name);
}

void add_ignore_files(const Folder& folder, const Entries& names, Visit& visit) {
  for (const char* name : {".gitignore", ".ignore"}) {
    if (has_name(names, name)) add_ignore_file(folder, name, visit);
  }
}

// Virtual environments and build folders can have any name, so they are detected by a marker file.
bool is_generated(const Entries& names) {
  return std::ranges::any_of(
      std::array{"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "meson-private"},
      [&](const char* mark) { return has_name(names, mark); });
}

bool is_skipped_folder(std::string_view folder_name) {
  return (folder_name.starts_with('.') && folder_name != ".github") ||
         folder_name == "node_modules" || folder_name == "__pycache__" ||
         folder_name.ends_with(".egg-info");
}

void add_entry(const Folder& folder, const Folder::Entry& entry, const NeedsStamp& needs_stamp,
               Visit& visit) {
  std::optional<struct stat> status = entry.type == 0 ? folder.status(entry.name) : std::nullopt;
  const mode_t type = status ? status->st_mode : entry.type;
  const bool is_folder = S_ISDIR(type);
  if (is_folder ? is_skipped_folder(entry.name) : !S_ISREG(type)) return;
  std::string path = join_path(visit.path, entry.name);
  if (visit.ignored->matches(path, is_folder)) return;
  if (path.size() > kLongestPath || (is_folder && visit.depth == kDeepestFolder)) {
    visit.warnings.push_back(path + " is left out: it lies too deep");
    return;
  }
  if (is_folder) {
    visit.children.push_back({std::move(path), visit.ignored, visit.depth + 1});
    return;
  }
  File file{.path = std::move(path)};
  if (needs_stamp(file)) {
    if (!status) status = folder.status(entry.name);
    if (!status) return;
    file.stamp = {static_cast<std::uint64_t>(status->st_size), nanoseconds_of(status->st_mtim),
                  nanoseconds_of(status->st_ctim)};
    file.executable = (status->st_mode & S_IXUSR) != 0;
  }
  visit.files.push_back(std::move(file));
}

Result<> list_folder(const Folder& top, const NeedsStamp& needs_stamp, Visit& visit,
                     std::atomic<std::size_t>& names_seen) {
  if (names_seen > kMostNames) return {};
  const Folder folder = TRY(top.open_folder(visit.path));
  Entries names = TRY(sorted_entries(folder));
  if (visit.depth > 0 && is_generated(names)) return {};
  names_seen += names.size();
  add_ignore_files(folder, names, visit);
  names.resize(std::min(names.size(), kMostNames));
  visit.files.reserve(names.size());
  for (const Folder::Entry& entry : names) add_entry(folder, entry, needs_stamp, visit);
  visit.ignored.reset();
  return {};
}

// Returns the Visit for `start`, with the ignore rules of the folders above it.
Result<Visit> descend_to(const Folder& top, const std::string& start) {
  Visit visit{.ignored = std::make_shared<IgnoreRules>()};
  if (const auto info = top.open_folder(".git/info")) add_ignore_file(*info, "exclude", visit);
  for (const std::string_view name : split(start, '/')) {
    const Folder folder = TRY(top.open_folder(visit.path));
    add_ignore_files(folder, TRY(sorted_entries(folder)), visit);
    visit.path = join_path(visit.path, name);
  }
  TRY(top.open_folder(start));
  return visit;
}

void gather(Visit& visit, std::size_t parent, Tree& tree, Warnings& warnings) {
  std::ranges::move(visit.warnings, std::back_inserter(warnings));
  const std::size_t index = tree.folders.size();
  tree.folders.push_back({.path = std::move(visit.path),
                          .parent = parent,
                          .first_file = tree.files.size(),
                          .end_of_own_files = tree.files.size() + visit.files.size()});
  for (File& file : visit.files) tree.files.emplace_back(std::move(file)).folder = index;
  for (Visit& child : visit.children) gather(child, index, tree, warnings);
  tree.folders[index].end_of_files = tree.files.size();
  tree.folders[index].end_of_folders = tree.folders.size();
  if (index > 0 && tree.files_beneath(tree.folders[index]).empty()) tree.folders.pop_back();
}

}  // namespace

Result<Tree> walk_tree(const Folder& top, const std::string& start, const NeedsStamp& needs_stamp,
                       Warnings& warnings) {
  Visit first = TRY(descend_to(top, start));
  std::atomic<std::size_t> names_seen = 0;
  // Breadth-first, so that reaching kMostNames drops only the deepest entries.
  for (std::vector<Visit*> level{&first}; !level.empty();) {
    TRY(in_parallel(level.size(), [&](std::size_t index) {
      Visit& visit = *level[index];
      if (const auto listed = list_folder(top, needs_stamp, visit, names_seen); !listed)
        visit.warnings.push_back(listed.error().message);
      return Result<>{};
    }));
    for (Visit* visit : std::exchange(level, {})) {
      for (Visit& child : visit->children) level.push_back(&child);
    }
  }
  if (names_seen > kMostNames)
    warnings.push_back(cat("the walk stopped after ", kMostNames, " names: analyse one folder"));
  Tree tree;
  tree.files.reserve(std::min<std::size_t>(names_seen, kMostNames));
  gather(first, 0, tree, warnings);
  return tree;
}

}  // namespace sandboxd::analysis
