#include "workspace/worker/fingerprint.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

Result<> add_entry(Hasher& hasher, const Folder& folder, const std::string& name,
                   const struct stat& status, const std::string& path, FileHashes* hashes,
                   int depth) {
  if (depth > kDeepestTree) return invalid("its folders nest too deeply");
  hasher.add_field(cat(status.st_mode));
  const auto inside = S_ISDIR(status.st_mode) ? folder.open_folder(name) : Folder();
  const auto content = inside ? hash_of(folder, name, status.st_mode) : fail(inside.error());
  if (!content) {
    // The entry is unreadable or being replaced, so hash its metadata instead.
    hasher.add_field(cat(status.st_ino, ' ', status.st_size, ' ', nanoseconds_of(status.st_mtim)));
    return {};
  }
  hasher.add_field(*content);
  if (hashes != nullptr) (*hashes)[path] = *content;
  if (!*inside) return {};
  for (const std::string& child : TRY(inside->sorted_names())) {
    hasher.add_field(child);
    if (const auto found = inside->status(child))
      TRY(add_entry(hasher, *inside, child, *found, join_path(path, child), hashes, depth + 1));
  }
  hasher.add_field("");
  return {};
}

bool has_writer(const Folder& folder, const std::string& name, int depth) {
  const auto status = folder.status(name);
  if (status && S_ISREG(status->st_mode)) {
    // A read lease is refused while the file is open for writing. A writer that opens it during our
    // lease raises a signal, so choose SIGURG, which is ignored by default.
    const auto file = folder.open_file(name, O_RDONLY | O_NONBLOCK);
    return file && fcntl(file->get(), F_SETSIG, SIGURG) == 0 &&
           fcntl(file->get(), F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
  }
  const auto inside = folder.open_folder(name);
  return inside && depth < kDeepestTree &&
         std::ranges::any_of(
             inside->readable_names(),
             [&](const std::string& child) { return has_writer(*inside, child, depth + 1); });
}

Result<std::string> take_fingerprint(const Folder& folder, const std::string& name,
                                     const std::string& path, FileHashes* hashes) {
  const auto status = folder.status(name);
  if (!status) return "";
  Hasher hasher;
  TRY(add_entry(hasher, folder, name, *status, path, hashes, 0));
  return std::move(hasher).hex();
}

}  // namespace

Result<std::string> fingerprint_of(const Folder& folder, const std::string& name) {
  return take_fingerprint(folder, name, "", nullptr);
}

Result<std::string> fingerprint_of(const Folder& folder, const std::string& name,
                                   const std::string& path, FileHashes& hashes) {
  return take_fingerprint(folder, name, path, &hashes);
}

bool is_open_for_writing(const Folder& folder, const std::string& name) {
  // NFS and SMB refuse leases for other reasons.
  return is_local_file_system(folder) && has_writer(folder, name, 0);
}

}  // namespace sandboxd
