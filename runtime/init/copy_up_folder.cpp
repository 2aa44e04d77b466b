#include "init/copy_up_folder.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

int move(const Folder& from, const std::string& source, const Folder& to,
         const std::string& target) {
  return renameat2(from.get(), source.c_str(), to.get(), target.c_str(), RENAME_NOREPLACE);
}

std::string unused_name(const Folder& parent) {
  for (int attempt = 0;; ++attempt) {
    std::string name = cat(".sandbox-lift-", getpid(), '-', attempt);
    if (!parent.status(name)) return name;
  }
}

void copy_attributes(const Folder& from, const Folder& to) {
  std::string names(4 * kKiB, '\0');
  names.resize(
      static_cast<std::size_t>(std::max(0L, flistxattr(from.get(), names.data(), names.size()))));
  for (const std::string_view name : split(names, '\0')) {
    std::string value(64 * kKiB, '\0');
    const ssize_t size =
        fgetxattr(from.get(), std::string(name).c_str(), value.data(), value.size());
    if (size < 0) continue;
    fsetxattr(to.get(), std::string(name).c_str(), value.data(), static_cast<std::size_t>(size), 0);
  }
}

Result<> copy_up(const Folder& parent, const std::string& name, int depth);

// Renaming a file copies it up to the upper layer. A lower directory must be copied up first.
Result<> move_entries(const Folder& from, const Folder& to, int depth) {
  for (const std::string& name : TRY(from.names())) {
    const auto status = from.status(name);
    // Moving a directory to another parent needs write permission on it.
    const bool locked = status && S_ISDIR(status->st_mode) && (status->st_mode & S_IWUSR) == 0;
    if (locked) best_effort(fchmodat(from.get(), name.c_str(), status->st_mode | S_IWUSR, 0));
    int moved = move(from, name, to, name);
    if (moved < 0 && errno == EXDEV && copy_up(from, name, depth + 1))
      moved = move(from, name, to, name);
    if (locked)
      best_effort(fchmodat((moved < 0 ? from : to).get(), name.c_str(), status->st_mode, 0));
    TRY(check(moved, "move ", name));
  }
  return {};
}

Result<> replace_with_upper_copy(const Folder& parent, const std::string& name, int depth) {
  const Folder old = TRY(parent.open_folder(name));
  const std::string draft_name = unused_name(parent);
  TRY(parent.make_folder(draft_name, S_IRWXU));
  const Folder draft = TRY(parent.open_folder(draft_name));
  auto outcome = move_entries(old, draft, depth);
  if (outcome) {
    copy_attributes(old, draft);
    outcome =
        check(renameat(parent.get(), draft_name.c_str(), parent.get(), name.c_str()), "rename");
  }
  if (!outcome) {
    best_effort(move_entries(draft, old, depth));
    unlinkat(parent.get(), draft_name.c_str(), AT_REMOVEDIR);
  }
  return outcome;
}

Result<> copy_up(const Folder& parent, const std::string& name, int depth) {
  const auto before = parent.status(name);
  if (!before || depth > kDeepestTree) return invalid("cannot copy up " + name);
  TRY(check(fchmodat(parent.get(), name.c_str(), before->st_mode | S_IRWXU, 0), "open up ", name));
  auto outcome = replace_with_upper_copy(parent, name, depth);
  const std::array times{before->st_atim, before->st_mtim};
  best_effort(fchmodat(parent.get(), name.c_str(), before->st_mode, 0));
  utimensat(parent.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  return outcome;
}

}  // namespace

void copy_up_if_lower_folder(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) < 0 || !S_ISDIR(status.st_mode)) return;
  const auto parent = Folder::open(parent_of(path));
  struct statfs file_system{};
  if (!parent || fstatfs(parent->get(), &file_system) < 0 ||
      file_system.f_type != OVERLAYFS_SUPER_MAGIC) {
    return;
  }
  // A trial rename is the only way to tell which layer a directory is in.
  const std::string name = name_of(path);
  const std::string trial = unused_name(*parent);
  if (move(*parent, name, *parent, trial) == 0) {
    move(*parent, trial, *parent, name);
  } else if (errno == EXDEV) {
    best_effort(copy_up(*parent, name, 0));
  }
}

}  // namespace sandboxd
