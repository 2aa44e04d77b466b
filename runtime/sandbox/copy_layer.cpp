#include "sandbox/copy_layer.h"

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

bool is_current_copy(const struct stat& copy, const struct stat& original) {
  return (copy.st_mode & kComparedBits) == (original.st_mode & kComparedBits) &&
         copy.st_size == original.st_size && copy.st_mtim.tv_sec == original.st_mtim.tv_sec &&
         copy.st_mtim.tv_nsec == original.st_mtim.tv_nsec;
}

class Updater {
 public:
  Updater(const CopiedPaths& wanted, const Identity& identity, std::uint64_t most_bytes)
      : wanted_(wanted), identity_(identity), most_bytes_(most_bytes) {
    for (std::string path : wanted.paths) {
      for (; !path.empty(); path = parent_of(path))
        names_in_[parent_of(path)].insert(name_of(path));
    }
  }

  Result<> update_folder(const Folder& source, const Folder& layer, const std::string& path,
                         int depth) {
    if (depth > kDeepestTree) return invalid(path.substr(0, 80) + "... nests too deeply to copy");
    std::set<std::string> names = names_in_[path];
    if (wanted_.everything && !is_kernel_file_system(source)) {
      for (std::string& name : TRY(source.names())) names.insert(std::move(name));
    }
    for (const std::string& name : TRY(layer.names())) {
      if (!names.contains(name)) TRY(remove_tree(layer, name));
    }
    for (const std::string& name : names) {
      const auto updated = update_entry(source, layer, name, join_path(path, name), depth);
      // What the user cannot read, a workload could not have read either.
      const int reason = updated ? 0 : updated.error().error_number;
      if (!updated && reason != EACCES && reason != ENOENT) return updated;
    }
    return {};
  }

 private:
  Result<> update_entry(const Folder& source, const Folder& layer, const std::string& name,
                        const std::string& path, int depth) {
    const auto original = source.status(name);
    if (!original || std::ranges::count(wanted_.skipped, path) > 0) return remove_tree(layer, name);
    const auto copy = layer.status(name);
    if (!S_ISDIR(original->st_mode)) {
      bytes_ += static_cast<std::uint64_t>(original->st_blocks) * 512;
      if (bytes_ > most_bytes_) {
        return fail(ErrorKind::resource_limit,
                    cat("more than ", format_size(most_bytes_), " would have to be copied"),
                    "raise --disk, --hide a part, or use --write");
      }
      if (copy && is_current_copy(*copy, *original)) return {};
      if (copy) TRY(remove_tree(layer, name));
      TRY(copy_entry(source, name, *original, layer, name));
      return identity_.chown_to_workload(layer.get(), name);
    }
    const Folder from = TRY(source.open_folder(name));
    if (copy && S_ISDIR(copy->st_mode)) {
      TRY(check(fchmodat(layer.get(), name.c_str(), S_IRWXU, 0), "open up ", path));
    } else {
      TRY(remove_tree(layer, name));
      TRY(layer.make_folder(name, S_IRWXU));
    }
    const Folder to = TRY(layer.open_folder(name));
    TRY(update_folder(from, to, path, depth + 1));
    TRY(identity_.chown_to_workload(to.get()));
    return copy_mode_and_times(*original, to.get());
  }

  const CopiedPaths& wanted_;
  const Identity& identity_;
  std::uint64_t most_bytes_;
  std::uint64_t bytes_ = 0;
  std::map<std::string, std::set<std::string>> names_in_;
};

}  // namespace

Result<> update_copy_layer(const Folder& source, const Folder& layer, const CopiedPaths& wanted,
                           const Identity& identity, std::uint64_t most_bytes) {
  return Updater(wanted, identity, most_bytes).update_folder(source, layer, "", 0);
}

}  // namespace sandboxd
