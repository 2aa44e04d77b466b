#include "host/host_files.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/inotify.h"
#include "base/tree/path_steps.h"
#include "git/ignore_rules.h"

namespace sandboxd {
namespace {

constexpr std::uint32_t kChanges = IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE;

// A text that changes whenever the entry does. Empty for a file, whose times may miss an edit.
std::string version_of_entry(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) < 0) return cat("error ", errno);
  if (S_ISLNK(status.st_mode)) return "link " + link_target(path);
  if (!S_ISDIR(status.st_mode)) return "";
  return cat(status.st_ino, ' ', status.st_mode, ' ', nanoseconds_of(status.st_ctim));
}

}  // namespace

HostFiles::HostFiles() : events_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {}

bool HostFiles::exists(const std::string& path) {
  watch_path(path);
  return path_exists(path);
}

Result<std::string> HostFiles::real_path(const std::string& path) {
  watch_path(path);
  return sandboxd::real_path(path);
}

Result<struct stat> HostFiles::status(const std::string& path) {
  watch_path(path);
  struct stat found{};
  TRY(check(lstat(path.c_str(), &found), path));
  return found;
}

Result<std::string> HostFiles::read(const std::string& path) {
  watch_path(path);
  const Fd file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  return read_all(file.get());
}

std::vector<std::string> HostFiles::names_in(const std::string& folder) {
  const auto real = real_path(folder);
  const auto opened = real ? Folder::open(*real) : fail(real.error());
  if (!opened) return {};
  watch(*real, "");
  return opened->sorted_names().value_or(std::vector<std::string>{});
}

std::vector<std::string> HostFiles::matching(const std::string& folder, std::string_view pattern) {
  std::vector<std::string> paths{folder};
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<std::string> deeper;
    for (const std::string& path : paths) {
      if (part.find_first_of("*?[\\") == std::string_view::npos) {
        deeper.push_back(absolute_path(part, path));
        continue;
      }
      for (const std::string& name : names_in(path)) {
        if (name_matches(std::string(part), name)) deeper.push_back(join_path(path, name));
      }
    }
    paths = std::move(deeper);
  }
  std::erase_if(paths, [this](const std::string& path) { return !exists(path); });
  return paths;
}

void HostFiles::watch(const std::string& real_folder, const std::string& name) {
  // What we read from /sys and /dev never changes, and every close of /dev/null would raise an
  // event.
  if (is_within(real_folder, "/sys") || real_folder == "/dev") return;
  const auto [entry, is_new] = watches_.try_emplace(real_folder);
  if (is_new) {
    entry->second = inotify_add_watch(events_.get(), real_folder.c_str(), kChanges);
    may_miss_changes_ =
        may_miss_changes_ ||
        !is_local_file_system(Folder(open_file(real_folder, O_PATH).value_or(Fd())));
  }
  if (entry->second >= 0) {
    names_[entry->second].insert(name);
    return;
  }
  // A watch needs the right to list the folder, which users often lack for /home or /root.
  const std::string path = join_path(real_folder, name);
  std::string version = name.empty() ? "" : version_of_entry(path);
  // Where a change could not be detected, assume that there was one.
  if (version.empty()) changed_ = true;
  unwatched_.try_emplace(path, std::move(version));
}

void HostFiles::watch_path(const std::string& path) {
  visit_steps(path,
              [this](const std::string& folder, const std::string& name) { watch(folder, name); });
}

bool HostFiles::unchanged() {
  read_inotify_events(events_, [&](int watch, std::uint32_t mask, const std::string& name) {
    const auto wanted = names_.find(watch);
    if (wanted == names_.end()) {
      changed_ = changed_ || (mask & IN_Q_OVERFLOW) != 0;
    } else if (wanted->second.contains(name) || wanted->second.contains("") ||
               (mask & IN_IGNORED) != 0) {
      changed_ = true;
    }
  });
  changed_ = changed_ || std::ranges::any_of(unwatched_, [](const auto& entry) {
               return version_of_entry(entry.first) != entry.second;
             });
  return !changed_;
}

void HostFiles::forget() {
  for (const auto& [watch, names] : names_) inotify_rm_watch(events_.get(), watch);
  names_.clear();
  watches_.clear();
  unwatched_.clear();
  may_miss_changes_ = false;
  changed_ = false;
}

}  // namespace sandboxd
