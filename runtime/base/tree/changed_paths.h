#pragma once

#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "base/path.h"

namespace sandboxd {

// The paths of a tree that may have changed, so that a walk can pass over all others.
class ChangedPaths {
 public:
  [[nodiscard]] static ChangedPaths everything();

  // `is_tree` says that all beneath the path may have changed too. The top's path is empty.
  void add(const std::string& path, bool is_tree = true);

  [[nodiscard]] bool empty() const { return !is_tree_ && children_.empty(); }
  [[nodiscard]] bool contains(const std::string& path) const;
  // A walk must list this folder, and all beneath it.
  [[nodiscard]] bool is_tree() const { return is_tree_; }
  // Otherwise it visits only these entries.
  [[nodiscard]] std::vector<std::string> names() const;
  // The part that is at or beneath the entry `name`, with paths that start there.
  [[nodiscard]] const ChangedPaths& in(const std::string& name) const;

 private:
  bool is_tree_ = false;
  std::map<std::string, ChangedPaths> children_;
};

// The entries of a sorted container of paths that lie beneath `path`.
template <class Paths>
[[nodiscard]] auto beneath(Paths& paths, const std::string& path) {
  if (path.empty()) return std::ranges::subrange(paths.upper_bound(path), paths.end());
  // '0' is the character after '/'.
  return std::ranges::subrange(paths.lower_bound(path + '/'), paths.lower_bound(path + '0'));
}

// Calls `visit` with each entry of a map by path that is among `changed`, which starts at `path`.
template <class Map>
void for_each_changed(Map& entries, const ChangedPaths& changed, const std::string& path,
                      const auto& visit) {
  if (const auto own = entries.find(path); own != entries.end()) visit(*own);
  if (changed.is_tree()) {
    for (auto& entry : beneath(entries, path)) visit(entry);
  }
  for (const std::string& name : changed.names())
    for_each_changed(entries, changed.in(name), join_path(path, name), visit);
}

}  // namespace sandboxd
