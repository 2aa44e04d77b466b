#include "sandbox/hidden_search.h"

#include <algorithm>

#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/tree_usage.h"
#include "policy/hide_entry.h"
#include "view/hide_patterns.h"

namespace sandboxd {

namespace {

constexpr std::size_t kMostSearchedTrees = 16;
constexpr std::size_t kMostSearchesOfATree = 8;

bool may_hold_matches(const std::string& path) {
  return !cat('/', path).ends_with("/.git/objects");
}

struct MatchWalk {
  const HidePatterns& patterns;
  std::set<std::string>& matches;

  void visit(const Folder& folder, const std::string& path, const ChangedPaths& changed,
             int depth) const {
    std::vector<Folder::Entry> entries;
    if (changed.is_tree()) entries = folder.entries().value_or(entries);
    for (std::string& name : changed.is_tree() ? std::vector<std::string>{} : changed.names())
      entries.push_back({std::move(name)});
    for (const Folder::Entry& entry : entries) {
      const auto status = entry.type == 0 ? folder.status(entry.name) : std::nullopt;
      if (entry.type != 0 || status)
        examine(folder, join_path(path, entry.name), S_ISDIR(status ? status->st_mode : entry.type),
                changed.in(entry.name), depth);
    }
  }

  void examine(const Folder& parent, const std::string& path, bool is_folder,
               const ChangedPaths& changed, int depth) const {
    if (patterns.matches(path, is_folder)) {
      matches.insert(path);
    } else if (is_folder && may_hold_matches(path)) {
      const auto inside = parent.open_folder(name_of(path));
      // What cannot be searched may hold a match, so it is hidden whole.
      if (inside ? depth == kDeepestTree : inside.error().error_number != ENOENT) {
        matches.insert(path);
      } else if (inside) {
        // It may have been hidden whole so far.
        visit(*inside, path, matches.erase(path) > 0 ? ChangedPaths::everything() : changed,
              depth + 1);
      }
    }
  }
};

}  // namespace

std::vector<std::string> HiddenSearches::find(const Policy& policy, const ProjectView& project) {
  if (std::ranges::none_of(policy.hide, is_hide_pattern)) return {};
  // Each folder, and where the sandbox has it.
  std::map<std::string, std::string> folders;
  if (!project.source.empty()) folders[project.source] = project.path;
  for (const std::string& layer : project.frozen_layers) folders[layer] = project.path;
  for (const std::string& entry : policy.hide) {
    const std::string top =
        entry.starts_with('/') && entry.contains("**") ? fixed_folder_of(entry) : project.path;
    if (is_within(top, project.path)) continue;
    // Of so large a folder, the sandbox has only what was granted.
    const bool is_large =
        is_within(project.path, top) || parent_of(top) == "/" || parent_of(top) == "/home";
    if (!is_large || top == "/etc" || top == "/opt") folders[top] = top;
    for (const Grant& grant : policy.grants) {
      if (const auto real = real_path(grant.source); is_large && real && is_within(*real, top))
        folders[*real] = *real;
    }
  }
  const std::scoped_lock lock(mutex_);
  std::set<std::string> all;
  for (const auto& [folder, shown_at] : folders) {
    const std::set<std::string>& matches = search(folder, shown_at, policy.hide, project.path);
    all.insert(matches.begin(), matches.end());
  }
  return {all.begin(), all.end()};
}

const std::set<std::string>& HiddenSearches::search(const std::string& folder,
                                                    const std::string& shown_at,
                                                    const std::vector<std::string>& entries,
                                                    const std::string& project) {
  const Folder top = Folder::open(folder).value_or(Folder());
  const auto mounts = mounts_.current();
  const FileId id = id_of(top.status("").value_or((struct stat){}));
  // A mount raises no event, so each generation of the mount table starts afresh.
  const std::string key =
      cat(folder, '\n', id.device, ' ', id.inode, ' ', mounts ? (*mounts)->generation() : 0);
  auto tree = std::ranges::find(trees_, key, &Tree::key);
  if (tree == trees_.end()) {
    std::erase_if(trees_, [&](const Tree& old) { return old.key.starts_with(folder + '\n'); });
    if (trees_.size() == kMostSearchedTrees) trees_.pop_back();
    const bool sees_all =
        top && mounts && !(*mounts)->first_mount_beneath(folder) && is_local_file_system(top);
    tree = trees_.insert(
        trees_.end(),
        Tree{key, std::make_unique<ChangeRecord>(
                      inotify_, sees_all ? Folder::open(folder).value_or(Folder()) : Folder(),
                      ChangeRecord::Options{may_hold_matches})});
  }
  trees_.splice(trees_.begin(), trees_, tree);

  std::vector<std::string> terms = entries;
  terms.insert(terms.end(), {shown_at, project});
  if (tree->searches.size() == kMostSearchesOfATree && !tree->searches.contains(terms))
    tree->searches.clear();
  Search& found = tree->searches[terms];
  const ChangedPaths changed = tree->record->since(found.cursor);
  if (changed.empty()) return found.matches;
  // A folder that was hidden whole stays so until the walk has looked at it again.
  std::erase_if(found.matches, [&](const std::string& path) {
    return changed.contains(relative_to(path, shown_at)) &&
           (changed.is_tree() || !top.open_folder(relative_to(path, shown_at)));
  });
  if (top)
    MatchWalk{HidePatterns(entries, project), found.matches}.visit(top, shown_at, changed, 0);
  return found.matches;
}

}  // namespace sandboxd
