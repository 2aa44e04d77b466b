#include "base/process/process_tree.h"

#include "base/folder.h"

namespace sandboxd {

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  const auto threads = Folder::open(cat("/proc/", parent, "/task"));
  if (!threads) return children;
  for (const std::string& thread : threads->readable_names()) {
    const std::string list = threads->read(thread + "/children").value_or("");
    for (const std::string_view word : split(list, ' ')) {
      if (const auto child = parse_number<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::vector<pid_t> descendants_of(std::vector<pid_t> roots) {
  constexpr std::size_t kMostProcesses = 100'000;
  for (std::size_t next = 0; next < std::min(roots.size(), kMostProcesses); ++next) {
    const std::vector<pid_t> children = children_of(roots[next]);
    roots.insert(roots.end(), children.begin(), children.end());
  }
  return roots;
}

}  // namespace sandboxd
