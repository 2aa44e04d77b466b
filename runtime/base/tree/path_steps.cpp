#include "base/tree/path_steps.h"

#include <sys/stat.h>

#include "base/path.h"

namespace sandboxd {

bool PathWalk::has_next() const {
  constexpr int kMostLinks = 40;
  return !rest_.empty() && links_ < kMostLinks;
}

std::string PathWalk::take_name() {
  std::string name = std::move(rest_.front());
  rest_.pop_front();
  return name;
}

void PathWalk::follow(std::string_view link) {
  ++links_;
  if (link.starts_with('/')) folder_.resize(1);
  prepend(link);
}

void PathWalk::prepend(std::string_view path) {
  const auto names = split(path, '/');
  rest_.insert(rest_.begin(), names.begin(), names.end());
}

void visit_steps(
    const std::string& path,
    const std::function<void(const std::string& folder, const std::string& name)>& visit) {
  for (PathWalk walk(path); walk.has_next();) {
    const std::string name = walk.take_name();
    const std::string next = absolute_path(name, walk.folder());
    visit(walk.folder(), name);
    if (struct stat status{}; lstat(next.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
      walk.enter(next);
    } else if (const std::string link = link_target(next); !link.empty()) {
      walk.follow(link);
    } else {
      return;
    }
  }
}

}  // namespace sandboxd
