#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

namespace sandboxd {

// Resolves an absolute path one name at a time, as the kernel does. The caller looks each name up.
class PathWalk {
 public:
  explicit PathWalk(std::string_view path) { prepend(path); }

  // False at the end of the path, and after too many links.
  [[nodiscard]] bool has_next() const;
  std::string take_name();
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] const std::deque<std::string>& rest() const { return rest_; }

  // The name that was last taken is a folder, or a link.
  void enter(std::string folder) { folder_ = std::move(folder); }
  void follow(std::string_view link);

 private:
  void prepend(std::string_view path);

  std::string folder_ = "/";
  std::deque<std::string> rest_;
  int links_ = 0;
};

// Walks a path of the host, up to the first name that is missing. Before each lookup, `visit` gets
// the real path of the folder, and the name.
void visit_steps(
    const std::string& path,
    const std::function<void(const std::string& folder, const std::string& name)>& visit);

}  // namespace sandboxd
