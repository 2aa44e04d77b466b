#pragma once

#include <sys/stat.h>

#include <map>
#include <set>

#include "base/fd.h"

namespace sandboxd {

// The planner's only way to look at the host's files. It watches each folder on the way to each
// path before it looks, so it can tell with one syscall whether any answer may have changed. That
// spares a run some hundred lookups. Mounts are not its concern, nor are other machines' edits of a
// network file system.
class HostFiles {
 public:
  HostFiles();

  [[nodiscard]] bool exists(const std::string& path);
  Result<std::string> real_path(const std::string& path);
  // Of the link itself, if the last name is one.
  Result<struct stat> status(const std::string& path);
  Result<std::string> read(const std::string& path);
  [[nodiscard]] std::vector<std::string> names_in(const std::string& folder);

  // True if every answer since the last `forget` still holds.
  [[nodiscard]] bool unchanged();
  void forget();

 private:
  // The empty name stands for all.
  void watch(const std::string& real_folder, const std::string& name);
  void watch_path(const std::string& path);

  Fd events_;
  std::map<std::string, int> watches_;
  std::map<int, std::set<std::string>> names_;
  bool changed_ = false;
};

}  // namespace sandboxd
