#include "base/tree/changed_paths.h"

#include "base/text.h"

namespace sandboxd {

ChangedPaths ChangedPaths::everything() {
  ChangedPaths all;
  all.is_tree_ = true;
  return all;
}

void ChangedPaths::add(const std::string& path, bool is_tree) {
  ChangedPaths* node = this;
  for (const std::string_view name : split(path, '/')) {
    if (node->is_tree_) return;
    node = &node->children_[std::string(name)];
  }
  if (!is_tree) return;
  node->is_tree_ = true;
  node->children_.clear();
}

bool ChangedPaths::contains(const std::string& path) const {
  const ChangedPaths* node = this;
  for (const std::string_view name : split(path, '/')) {
    if (node->is_tree_) return true;
    const auto child = node->children_.find(std::string(name));
    if (child == node->children_.end()) return false;
    node = &child->second;
  }
  return true;
}

std::vector<std::string> ChangedPaths::names() const {
  const auto keys = std::views::keys(children_);
  return {keys.begin(), keys.end()};
}

const ChangedPaths& ChangedPaths::in(const std::string& name) const {
  static const ChangedPaths nothing;
  const auto found = children_.find(name);
  if (found != children_.end()) return found->second;
  return is_tree_ ? *this : nothing;
}

}  // namespace sandboxd
