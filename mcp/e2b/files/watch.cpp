#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/inotify.h"
#include "mcp/e2b/files/operations.h"

namespace sandboxd::e2b::files {
namespace {

// As in E2B, a rename is reported for the old name, and the new one counts as created.
constexpr std::array<std::pair<std::uint32_t, const char*>, 5> kEventTypes{
    {{IN_CREATE | IN_MOVED_TO, "CREATE"},
     {IN_MODIFY, "WRITE"},
     {IN_DELETE, "REMOVE"},
     {IN_MOVED_FROM, "RENAME"},
     {IN_ATTRIB, "CHMOD"}}};

class Watcher {
 public:
  Watcher(Fd instance, std::string top, bool is_recursive)
      : instance_(std::move(instance)), top_(std::move(top)), is_recursive_(is_recursive) {}

  // A new folder may have been filled before it is watched, so `reports` tells of what it holds.
  Result<> watch(const std::string& folder, bool reports) {
    constexpr std::uint32_t kMask =
        IN_CREATE | IN_MOVE | IN_MODIFY | IN_DELETE | IN_ATTRIB | IN_ONLYDIR;
    const std::string path = join_path(top_, folder);
    const int number = inotify_add_watch(instance_.get(), path.c_str(), kMask);
    if (number < 0 && !folder.empty() && errno != ENOSPC) return {};
    if (number < 0 && errno == ENOTDIR) return invalid(top_ + " is not a folder");
    if (number < 0 && errno == ENOSPC)
      return invalid("there are too many folders to watch", "watch a smaller tree");
    TRY(check(number, "cannot watch ", top_));
    folders_[number] = folder;
    if (!is_recursive_) return {};
    const Folder opened(open_file(path, O_RDONLY | O_DIRECTORY).value_or(Fd()));
    for (const std::string& name : opened.readable_names()) {
      const auto status = opened.status(name);
      if (!status || name.starts_with(kDraftPrefix)) continue;
      if (reports) report(join_path(folder, name), "CREATE");
      if (S_ISDIR(status->st_mode)) TRY(watch(join_path(folder, name), reports));
    }
    return {};
  }

  // Returns once the top folder is gone.
  Result<> run() {
    while (!folders_.empty()) {
      wait_readable(instance_.get());
      Result<> handled;
      read_inotify_events(instance_, [&](int number, std::uint32_t mask, const std::string& name) {
        if (handled) handled = handle(number, mask, name);
      });
      TRY(write_all(STDOUT_FILENO, std::exchange(lines_, {})));
      TRY(handled);
    }
    return {};
  }

 private:
  void report(const std::string& name, std::string_view type) {
    lines_ += dump_json({{"name", name}, {"type", cat("EVENT_TYPE_", type)}}) + "\n";
  }

  Result<> handle(int number, std::uint32_t mask, const std::string& name) {
    if ((mask & IN_Q_OVERFLOW) != 0)
      return invalid("files changed faster than their events were read", "watch again");
    if ((mask & IN_IGNORED) != 0) folders_.erase(number);
    if (name.empty() || !folders_.contains(number)) return {};
    if (name.starts_with(kDraftPrefix)) {
      if ((mask & IN_MOVED_FROM) != 0) moved_draft_ = name;
      return {};
    }
    const std::string path = join_path(folders_[number], name);
    if ((mask & IN_MOVED_TO) != 0 && !moved_draft_.empty()) {
      if (std::exchange(moved_draft_, {}).starts_with(kNewDraftPrefix)) report(path, "CREATE");
      report(path, "WRITE");
      return {};
    }
    for (const auto& [events, type] : kEventTypes) {
      if ((mask & events) != 0) report(path, type);
    }
    if (!is_recursive_ || (mask & IN_ISDIR) == 0) return {};
    if ((mask & IN_MOVED_FROM) != 0) forget(path);
    return (mask & (IN_CREATE | IN_MOVED_TO)) != 0 ? watch(path, true) : Result<>();
  }

  void forget(const std::string& folder) {
    std::erase_if(folders_, [&](const auto& entry) {
      return is_within(entry.second, folder) && inotify_rm_watch(instance_.get(), entry.first) == 0;
    });
  }

  Fd instance_;
  std::string top_;
  bool is_recursive_;
  // Relative to the top, by the number of their watch.
  std::map<int, std::string> folders_;
  std::string moved_draft_;
  std::string lines_;
};

}  // namespace

Result<> watch_folder(const Json& message) {
  Watcher watcher(TRY(own(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "cannot start a watcher")),
                  TRY(path_in(message, "path")), member(message, "recursive") == true);
  TRY(watcher.watch("", false));
  TRY(write_all(STDOUT_FILENO, "\n"));
  TRY(read_all(STDIN_FILENO));
  return watcher.run();
}

}  // namespace sandboxd::e2b::files
