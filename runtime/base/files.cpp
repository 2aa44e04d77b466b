#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/path.h"

namespace sandboxd {
namespace {

Result<std::string> read_until_end(std::size_t limit, const auto& read_at) {
  std::string content(4 * kKiB, '\0');
  std::size_t size = 0;
  while (true) {
    if (size == content.size()) content.resize(size * 2);
    const ssize_t count = read_at(content.data() + size, content.size() - size, size);
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return fail_errno("read");
    size += static_cast<std::size_t>(count);
    if (size > limit) {
      return fail(ErrorKind::resource_limit, cat("it is larger than ", format_size(limit)));
    }
  }
  content.resize(size);
  return content;
}

}  // namespace

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  return own(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode), "open ", path);
}

Result<struct stat> stat_of(int descriptor) {
  struct stat status{};
  TRY(check(fstat(descriptor, &status), "stat"));
  return status;
}

Result<std::string> read_all(int descriptor, std::size_t limit) {
  return read_until_end(limit, [&](char* into, std::size_t room, std::size_t /*offset*/) {
    return read(descriptor, into, room);
  });
}

Result<std::string> read_from_start(int descriptor, std::size_t limit) {
  return read_until_end(limit, [&](char* into, std::size_t room, std::size_t offset) {
    return pread(descriptor, into, room, static_cast<off_t>(offset));
  });
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = TRY(open_file(path, O_RDONLY));
  return in_context(read_all(file.get(), limit), path);
}

Result<> write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count >= 0) {
      content.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      std::array wanted{writable(descriptor)};
      wait_for_any(wanted);
    } else if (errno != EINTR) {
      return fail_errno("write");
    }
  }
  return {};
}

Result<> write_control_file(const std::string& path, std::string_view content) {
  const Fd file = TRY(open_file(path, O_WRONLY));
  return check(write(file.get(), content.data(), content.size()), "write ", path);
}

Result<> replace_file(const std::string& path, std::string_view content, Durability durability) {
  const bool sync = durability == Durability::survives_power_cut;
  const std::string draft = cat(path, ".new-", gettid());
  const auto write_and_rename = [&]() -> Result<> {
    const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
    TRY(in_context(write_all(file.get(), content), path));
    if (sync) TRY(check(fsync(file.get()), "sync ", path));
    TRY(check(rename(draft.c_str(), path.c_str()), "replace ", path));
    if (!sync) return {};
    const Fd folder = TRY(open_file(parent_of(path), O_RDONLY | O_DIRECTORY));
    return check(fsync(folder.get()), "sync the folder of ", path);
  };
  auto outcome = write_and_rename();
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

}  // namespace sandboxd
