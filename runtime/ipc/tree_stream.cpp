#include "ipc/tree_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/chunk.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

// Each header is followed by the name, then `size` bytes. A folder's entries follow the folder, and
// end with a header whose mode is 0.
struct Header {
  std::uint32_t mode = 0;
  std::uint32_t name_size = 0;
  std::uint64_t size = 0;
  timespec modified{};
};

Result<> read_exactly(int from, std::span<char> into) {
  while (!into.empty()) {
    const ssize_t count = read(from, into.data(), into.size());
    if (count == 0) return fail(ErrorKind::disconnected, "the data ended early", "copy it again");
    if (count < 0 && errno != EINTR) return fail_errno("read");
    if (count > 0) into = into.subspan(static_cast<std::size_t>(count));
  }
  return {};
}

Result<> copy_exactly(int from, int to, std::uint64_t size) {
  while (size > 0) {
    const std::span<char> chunk = chunk_buffer().first(std::min<std::uint64_t>(size, kChunkSize));
    TRY(read_exactly(from, chunk));
    TRY(write_all(to, {chunk.data(), chunk.size()}));
    size -= chunk.size();
  }
  return {};
}

Result<> send_header(int pipe, const struct stat& status, const std::string& name,
                     std::uint64_t size) {
  const Header header{status.st_mode, static_cast<std::uint32_t>(name.size()), size,
                      status.st_mtim};
  return write_all(
      pipe, cat(std::string_view(reinterpret_cast<const char*>(&header), sizeof header), name));
}

Result<> send_entry(const Folder& parent, const std::string& name, int pipe, int depth) {
  if (depth > kDeepestTree) return invalid("folders nest too deeply to copy");
  const auto status = parent.status(name);
  if (!status) return fail_errno(name);
  if (S_ISLNK(status->st_mode)) {
    const std::string target = TRY(parent.read_link(name));
    TRY(send_header(pipe, *status, name, target.size()));
    return write_all(pipe, target);
  }
  if (S_ISREG(status->st_mode)) {
    const Fd file = TRY(parent.open_file(name, O_RDONLY | O_NONBLOCK));
    const auto size = static_cast<std::uint64_t>(status->st_size);
    TRY(send_header(pipe, *status, name, size));
    return in_context(copy_exactly(file.get(), pipe, size), name);
  }
  if (!S_ISDIR(status->st_mode))
    return depth > 0 ? Result<>() : invalid(name + " is neither a file nor a folder");
  const Folder folder = TRY(parent.open_folder(name));
  TRY(send_header(pipe, *status, name, 0));
  for (const std::string& child : TRY(folder.names()))
    TRY(send_entry(folder, child, pipe, depth + 1));
  return send_header(pipe, {}, "", 0);
}

Result<std::string> receive_text(int pipe, std::uint64_t size) {
  if (size > PATH_MAX) return invalid("a name in the stream is too long");
  std::string text(size, '\0');
  TRY(read_exactly(pipe, text));
  return text;
}

Result<std::pair<Header, std::string>> receive_header(int pipe) {
  Header header;
  TRY(read_exactly(pipe, {reinterpret_cast<char*>(&header), sizeof header}));
  return std::pair{header, TRY(receive_text(pipe, header.name_size))};
}

Result<> set_mode_and_time(int file, const Header& header) {
  const std::array times{timespec{.tv_nsec = UTIME_OMIT}, header.modified};
  TRY(check(fchmod(file, header.mode & 0777), "set the mode"));
  return check(futimens(file, times.data()), "set the time");
}

// Writes to a temporary name and then renames, so that a failure leaves the old file intact.
Result<> receive_leaf(int pipe, const Header& header, const Folder& parent,
                      const std::string& name) {
  const std::string temporary_name = cat(".sandbox-cp-", getpid());
  const auto write_and_rename = [&]() -> Result<> {
    if (S_ISLNK(header.mode)) {
      TRY(check(symlinkat(TRY(receive_text(pipe, header.size)).c_str(), parent.get(),
                          temporary_name.c_str()),
                "link"));
    } else {
      const Fd file = TRY(parent.open_file(temporary_name, O_WRONLY | O_CREAT | O_EXCL));
      TRY(copy_exactly(pipe, file.get(), header.size));
      TRY(set_mode_and_time(file.get(), header));
    }
    return check(renameat(parent.get(), temporary_name.c_str(), parent.get(), name.c_str()),
                 "replace it");
  };
  auto outcome = in_context(write_and_rename(), name);
  if (!outcome) unlinkat(parent.get(), temporary_name.c_str(), 0);
  return outcome;
}

Result<> receive_entry(int pipe, const Header& header, const Folder& parent,
                       const std::string& name, int depth) {
  if (name.empty() || name == "." || name == ".." || name.contains('/') || name.contains('\0') ||
      depth > kDeepestTree) {
    return fail(ErrorKind::security, cat("the stream has a bad name, '", name.substr(0, 80), "'"));
  }
  if (!S_ISDIR(header.mode)) return receive_leaf(pipe, header, parent, name);
  const bool is_new = !parent.status(name);
  if (is_new) TRY(parent.make_folder(name, 0700));
  const Folder folder = TRY(parent.open_folder(name));
  while (true) {
    const auto [child, child_name] = TRY(receive_header(pipe));
    if (child.mode == 0) return is_new ? set_mode_and_time(folder.get(), header) : Result<>();
    TRY(receive_entry(pipe, child, folder, child_name, depth + 1));
  }
}

}  // namespace

Result<> send_tree(const std::string& path, int pipe) {
  const std::string real = TRY(real_path(path));
  return send_entry(TRY(Folder::open(parent_of(real))), name_of(real), pipe, 0);
}

Result<> receive_tree(int pipe, const std::string& destination, const std::string& name) {
  const Header header = TRY(receive_header(pipe)).first;
  std::string path = absolute_path(destination, TRY(current_folder()));
  if (const auto real = real_path(path); real && Folder::open(*real)) {
    path = name == "." ? *real : join_path(*real, name);
  } else if (destination.ends_with('/') && !S_ISDIR(header.mode)) {
    return fail(ErrorKind::not_found, destination + " is not a folder", "create it first");
  }
  return receive_entry(pipe, header, TRY(Folder::open(parent_of(path))), name_of(path), 0);
}

}  // namespace sandboxd
