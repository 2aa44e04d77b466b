#include "base/tree/remove_tree.h"

#include <unistd.h>

#include <cstdio>

#include "base/path.h"

namespace sandboxd {
namespace {

// Folders deeper than this are moved to the top and removed from there. This limits the use of
// stack and descriptors.
constexpr int kDeepestRecursion = 64;

Result<Folder> open_for_removal(const Folder& parent, const std::string& name) {
  const Fd handle = TRY(parent.open_file(name, O_PATH | O_DIRECTORY));
  struct stat status{};
  if (fstat(handle.get(), &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU) {
    chmod(handle.proc_path().c_str(), S_IRWXU);
  }
  return parent.open_folder(name);
}

class Remover {
 public:
  explicit Remover(const Folder& top) : top_(top) {}

  Result<> empty_top() {
    while (true) {
      const std::size_t moved_before = moved_;
      TRY(empty(top_, 0));
      if (moved_ == moved_before) return {};
    }
  }

 private:
  Result<> empty(const Folder& folder, int depth) {
    for (const std::string& name : TRY(folder.names())) {
      if (unlinkat(folder.get(), name.c_str(), 0) == 0 || errno == ENOENT) continue;
      if (errno != EISDIR) return fail_errno("remove ", name);
      if (unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) == 0) continue;
      const Folder child = TRY(open_for_removal(folder, name));
      if (depth == kDeepestRecursion) {
        TRY(move_to_top(folder, name));
        continue;
      }
      TRY(empty(child, depth + 1));
      TRY(check(unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR), "remove ", name));
    }
    return {};
  }

  Result<> move_to_top(const Folder& folder, const std::string& name) {
    while (renameat2(folder.get(), name.c_str(), top_.get(), cat("deep-", moved_++).c_str(),
                     RENAME_NOREPLACE) < 0) {
      if (errno != EEXIST) return fail_errno("move ", name);
    }
    return {};
  }

  const Folder& top_;
  std::size_t moved_ = 0;
};

}  // namespace

Result<> remove_tree(const Folder& parent, const std::string& name) {
  if (unlinkat(parent.get(), name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno != EISDIR) return fail_errno("remove ", name);
  const Folder top = TRY(open_for_removal(parent, name));
  TRY(in_context(Remover(top).empty_top(), name));
  return check(unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR), "remove ", name);
}

Result<> remove_tree(const std::string& path) {
  const auto parent = Folder::open(parent_of(path));
  if (!parent && parent.error().error_number == ENOENT) return {};
  if (!parent) return fail(parent.error());
  return remove_tree(*parent, name_of(path));
}

}  // namespace sandboxd
