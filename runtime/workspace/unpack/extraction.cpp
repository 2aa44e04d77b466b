#include "workspace/unpack/extraction.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
// Each entry counts as at least this many bytes, so that empty files count too.
constexpr std::uint64_t kBytesPerName = 512;

Result<std::string> path_within(const char* name) {
  std::vector<std::string_view> parts = split(name == nullptr ? "" : name, '/');
  std::erase(parts, ".");
  if (std::ranges::count(parts, "..") > 0)
    return fail(ErrorKind::security, cat("the entry '", name, "' leads out of the archive"));
  if (parts.size() > kDeepestTree / 2) return invalid("folders nest too deeply");
  return join(parts, "/");
}

Failure past_disk_limit(std::uint64_t most_bytes) {
  return fail(
      ErrorKind::resource_limit,
      cat("it holds more than the ", format_size(most_bytes), " that max_total_disk leaves"),
      "remove some workspaces or images, or raise that setting");
}

}  // namespace

class ArchiveReader {
 public:
  Result<> open(const Fd& file, int (*support_format)(archive*)) {
    support_format(get());
    // A layer that changes no file may have no bytes at all.
    archive_read_support_format_empty(get());
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                               archive_read_support_filter_xz, archive_read_support_filter_zstd})
      support(get());
    return archive_read_open_fd(get(), file.get(), kChunkSize) == ARCHIVE_OK ? Result<>()
                                                                             : broken();
  }

  // Returns false at the end. Warnings are ignored: they concern a name's encoding, and the name's
  // bytes are kept.
  Result<bool> next() {
    const int status = archive_read_next_header(get(), &entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF) return broken();
    return status != ARCHIVE_EOF;
  }

  Result<> read_content(const auto& take) {
    const std::span<char> chunk = chunk_buffer();
    while (const la_ssize_t size = archive_read_data(get(), chunk.data(), chunk.size())) {
      if (size < 0) return broken();
      TRY(take(std::string_view(chunk.data(), static_cast<std::size_t>(size))));
    }
    return {};
  }

  archive_entry* entry = nullptr;

 private:
  [[nodiscard]] archive* get() const { return archive_.get(); }
  [[nodiscard]] Failure broken() const {
    const char* cause = archive_error_string(get());
    return invalid(
        cat("it is not a whole tar archive: ", cause == nullptr ? "it is damaged" : cause),
        "give a tarball of a root file system, or an OCI image layout");
  }

  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
};

Result<Fd> open_in_root(const Folder& root, const std::string& path, int flags) {
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  long opened = -1;
  // Retry: resolving ".." fails with EAGAIN if anything on the host is renamed meanwhile.
  for (int attempt = 0; attempt < 100 && opened < 0 && (attempt == 0 || errno == EAGAIN); ++attempt)
    opened = syscall(SYS_openat2, root.get(), path.empty() ? "." : path.c_str(), &how, sizeof how);
  return own(opened, "open ", path);
}

Result<std::string> decompressed_sha256(const Fd& file, std::uint64_t most_bytes) {
  ArchiveReader reader;
  TRY(reader.open(file, archive_read_support_format_raw));
  Sha256 hash;
  std::uint64_t bytes = 0;
  const auto take = [&](std::string_view piece) -> Result<> {
    hash.add(piece);
    bytes += piece.size();
    return bytes > most_bytes ? past_disk_limit(most_bytes) : Result<>();
  };
  if (TRY(reader.next())) TRY(reader.read_content(take));
  TRY(check(lseek(file.get(), 0, SEEK_SET), "rewind"));
  return std::move(hash).hex();
}

Result<> Extraction::unpack(const Fd& archive, bool is_layer) {
  ArchiveReader reader;
  TRY(reader.open(archive, archive_read_support_format_tar));
  in_this_layer_.clear();
  while (TRY(reader.next())) TRY(take_entry(reader, is_layer));
  return {};
}

Result<> Extraction::take_entry(ArchiveReader& reader, bool is_layer) {
  const std::string path = TRY(path_within(archive_entry_pathname(reader.entry)));
  if (path.empty()) return {};
  const std::string name = name_of(path);
  const Folder parent = TRY(in_context(folder_at(parent_of(path)), path));
  if (is_layer && name.starts_with(kWhiteout)) return white_out(parent, parent_of(path), name);
  for (std::string part = path; is_layer && !part.empty() && in_this_layer_.insert(part).second;)
    part = parent_of(part);
  TRY(count(kBytesPerName +
            static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(reader.entry), 0))));
  return in_context(create(reader, parent, name), path);
}

Result<> Extraction::create(ArchiveReader& reader, const Folder& parent, const std::string& name) {
  archive_entry* entry = reader.entry;
  const mode_t type = archive_entry_filetype(entry);
  const mode_t mode = archive_entry_perm(entry) & 01777;
  const auto earlier = parent.status(name);
  const bool stays = earlier && S_ISDIR(earlier->st_mode) && type == AE_IFDIR;
  if (earlier && !stays) TRY(remove_tree(parent, name));

  // The workload owns these files but has no capability to override their modes, so the owner is
  // always given access below.
  if (const char* linked = archive_entry_hardlink(entry)) {
    const std::string first = TRY(path_within(linked));
    return check(linkat(TRY(folder_at(parent_of(first))).get(), name_of(first).c_str(),
                        parent.get(), name.c_str(), 0),
                 "link to ", first);
  }
  if (type == AE_IFDIR) {
    if (!stays) TRY(parent.make_folder(name, S_IRWXU));
    return check(fchmod(TRY(parent.open_folder(name)).get(), mode | S_IRWXU), "set the mode");
  }
  if (type == AE_IFLNK) {
    const char* target = archive_entry_symlink(entry);
    return check(symlinkat(target == nullptr ? "" : target, parent.get(), name.c_str()),
                 "create the link");
  }
  if (type != AE_IFREG) return {};
  const Fd file = TRY(parent.open_file(name, O_WRONLY | O_CREAT | O_EXCL));
  TRY(reader.read_content([&](std::string_view piece) { return write_all(file.get(), piece); }));
  // Keep modification times, because Python and make depend on them.
  const timespec time{archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
  futimens(file.get(), std::array{time, time}.data());
  return check(fchmod(file.get(), mode | S_IRUSR), "set the mode");
}

Result<> Extraction::white_out(const Folder& parent, const std::string& folder,
                               const std::string& name) {
  if (name == kOpaque) {
    for (const std::string& inner : TRY(parent.names()))
      TRY(drop_earlier_layers(parent, join_path(folder, inner), 0));
    return {};
  }
  const std::string hidden = name.substr(kWhiteout.size());
  if (hidden.empty() || hidden == "." || hidden == "..")
    return fail(ErrorKind::security,
                cat("the whiteout '", join_path(folder, name), "' names no file"));
  return drop_earlier_layers(parent, join_path(folder, hidden), 0);
}

Result<> Extraction::drop_earlier_layers(const Folder& parent, const std::string& path, int depth) {
  if (!in_this_layer_.contains(path)) return remove_tree(parent, name_of(path));
  const auto folder = parent.open_folder(name_of(path));
  if (!folder || depth == kDeepestTree) return {};
  for (const std::string& inner : TRY(folder->names()))
    TRY(drop_earlier_layers(*folder, join_path(path, inner), depth + 1));
  return {};
}

// Creates missing folders, because an archive need not list its files' parents.
Result<Folder> Extraction::folder_at(const std::string& path) {
  const auto open = [&] { return open_in_root(root_, path, O_RDONLY | O_DIRECTORY); };
  if (auto found = open(); found || found.error().error_number != ENOENT)
    return Folder(TRY(std::move(found)));
  TRY(count(kBytesPerName));
  const Folder parent = TRY(folder_at(parent_of(path)));
  if (parent.status(name_of(path)))
    return fail(ErrorKind::security,
                cat("the link '", path, "' leads to no folder within the archive"));
  TRY(parent.make_folder(name_of(path), 0755));
  return Folder(TRY(open()));
}

Result<> Extraction::count(std::uint64_t bytes) {
  if (bytes > most_bytes_ - bytes_) return past_disk_limit(most_bytes_);
  bytes_ += bytes;
  progress_.report([&] { return "unpacked " + format_size(bytes_); });
  return {};
}

}  // namespace sandboxd
