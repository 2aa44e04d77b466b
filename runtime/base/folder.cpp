#include "base/folder.h"

#include <dirent.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

Result<Folder> Folder::open(const std::string& path) {
  return Folder(TRY(sandboxd::open_file(path, O_RDONLY | O_DIRECTORY)));
}

Result<Folder> Folder::open_without_links(const std::string& path) {
  open_how how{.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Folder(
      TRY(own(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "open ", path)));
}

Result<std::vector<std::string>> Folder::sorted_names() const {
  std::vector<std::string> found = TRY(names());
  std::ranges::sort(found);
  return found;
}

Result<Folder> Folder::create(const std::string& path) {
  auto folder = open(path);
  if (folder || folder.error().error_number != ENOENT || !path.starts_with('/')) return folder;
  if (!path_exists(parent_of(path))) TRY(create(parent_of(path)));
  if (mkdir(path.c_str(), 0700) < 0 && errno != EEXIST) return fail_errno("create ", path);
  return open(path);
}

Result<Fd> Folder::open_file(const std::string& path, int flags, mode_t mode) const {
  open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
               .mode = (flags & O_CREAT) != 0 ? mode : 0,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  const char* name = path.empty() ? "." : path.c_str();
  return own(syscall(SYS_openat2, get(), name, &how, sizeof how), "open ", name);
}

Result<Folder> Folder::open_folder(const std::string& path) const {
  return Folder(TRY(open_file(path, O_RDONLY | O_DIRECTORY)));
}

Result<std::string> Folder::read(const std::string& path) const {
  const Fd file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  return in_context(read_all(file.get()), path);
}

Result<> Folder::write_new(const std::string& path, std::string_view content, mode_t mode) const {
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  return in_context(write_all(file.get(), content), path);
}

Result<std::vector<std::string>> Folder::names() const {
  std::vector<std::string> found;
  for (Entry& entry : TRY(entries())) found.push_back(std::move(entry.name));
  return found;
}

std::vector<std::string> Folder::readable_names() const {
  return names().value_or(std::vector<std::string>());
}

Result<std::vector<Folder::Entry>> Folder::entries() const {
  TRY(check(lseek(get(), 0, SEEK_SET), "rewind a folder"));
  std::vector<Entry> found;
  const std::span<char> buffer = chunk_buffer();
  while (const ssize_t size = getdents64(get(), buffer.data(), buffer.size())) {
    if (size < 0) return fail_errno("list a folder");
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..")
        found.push_back(
            {std::string(name), static_cast<mode_t>(DTTOIF(entry->d_type)), entry->d_ino});
      offset += entry->d_reclen;
    }
  }
  return found;
}

std::optional<struct stat> Folder::status(const std::string& name) const {
  struct stat found{};
  if (fstatat(get(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0) {
    return std::nullopt;
  }
  return found;
}

std::optional<struct stat> Folder::status_at(const std::string& path) const {
  if (!path.contains('/')) return status(path);
  auto parent = open_file(parent_of(path), O_PATH | O_DIRECTORY);
  return parent ? Folder(std::move(*parent)).status(name_of(path)) : std::nullopt;
}

Result<std::string> Folder::read_link(const std::string& name) const {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = readlinkat(get(), name.c_str(), target.data(), target.size());
  if (size < 0) return fail_errno("read the link ", name);
  target.resize(static_cast<std::size_t>(size));
  return target;
}

Result<> Folder::make_folder(const std::string& name, mode_t mode) const {
  return check(mkdirat(get(), name.c_str(), mode), "create the folder ", name);
}

void Folder::spread_children() const {
  int flags = 0;
  if (ioctl(get(), FS_IOC_GETFLAGS, &flags) < 0) return;
  flags |= FS_TOPDIR_FL;
  ioctl(get(), FS_IOC_SETFLAGS, &flags);
}

}  // namespace sandboxd
