#include "base/tree/path_steps.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <deque>

#include "base/path.h"

namespace sandboxd {

void visit_steps(
    const std::string& path,
    const std::function<void(const std::string& folder, const std::string& name)>& visit) {
  constexpr int kMostLinks = 40;
  std::deque<std::string> rest;
  const auto prepend = [&](std::string_view text) {
    const auto names = split(text, '/');
    rest.insert(rest.begin(), names.begin(), names.end());
  };
  prepend(path);
  std::string folder = "/";
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const std::string next = absolute_path(rest.front(), folder);
    visit(folder, rest.front());
    rest.pop_front();
    std::array<char, PATH_MAX> target{};
    if (struct stat status{}; lstat(next.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
      folder = next;
      continue;
    }
    if (readlink(next.c_str(), target.data(), target.size() - 1) < 0) return;
    ++links;
    if (target[0] == '/') folder.resize(1);
    prepend(target.data());
  }
}

}  // namespace sandboxd
