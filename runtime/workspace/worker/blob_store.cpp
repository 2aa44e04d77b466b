#include "workspace/worker/blob_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ranges>
#include <unordered_map>

#include "base/chunk.h"
#include "base/names.h"
#include "base/path.h"
#include "base/process/parallel.h"
#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"

namespace sandboxd {

namespace {

// A pack is freed only whole, so few files get none, and each is small.
constexpr std::size_t kFewestPacked = 32;
constexpr std::uint64_t kLargestPacked = kChunkSize;
constexpr std::uint64_t kLargestPack = 2 * kMiB;

std::string draft_of(const std::string& blob) { return blob + ".new"; }

// A write through a shared mapping sets the ctime only if the page has been written back since the
// last one. A lease is refused while such a mapping exists.
void notice_next_write(const Fd& file) {
  if (fcntl(file.get(), F_SETSIG, SIGURG) < 0 || fcntl(file.get(), F_SETLEASE, F_RDLCK) < 0)
    sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

}  // namespace

Result<BlobStore> BlobStore::open(const WorkspaceFolder& workspace) {
  BlobStore store;
  store.blobs_ = TRY(Folder::create(workspace.blobs()));
  store.checksums_path_ = workspace.snapshots() + "/checksums";
  store.checksums_ = from_stored<BlobChecksums>(read_file(store.checksums_path_, kGiB).value_or(""))
                         .value_or(BlobChecksums{});
  return store;
}

// Without the file, the next snapshot only copies more.
void BlobStore::save_checksums() const {
  best_effort(replace_file(checksums_path_, to_stored(checksums_), Durability::survives_crash));
}

bool BlobStore::is_intact(const std::string& name) const {
  if (confirmed_.contains(name)) return true;
  const auto known = checksums_.blobs.find(name);
  const auto status = known == checksums_.blobs.end() ? std::nullopt : blobs_.status(name);
  return status && nanoseconds_of(status->st_mtim) == known->second.changed &&
         status->st_size == known->second.size && confirmed_.insert(name).second;
}

Result<> BlobStore::share(const BlobStore& donor, const std::string& name) {
  if (&donor == this || checksums_.blobs.contains(name)) return {};
  TRY(remove_tree(blobs_, name));
  TRY(check(linkat(donor.blobs_.get(), name.c_str(), blobs_.get(), name.c_str(), 0), "share ",
            name));
  checksums_.blobs[name] = donor.checksums_.blobs.at(name);
  return {};
}

Result<> BlobStore::share_all(const BlobStore& donor, const std::string& needed) {
  const auto names = std::views::keys(donor.checksums_.blobs);
  const bool has_needed =
      needed.empty() ? TRY(donor.blobs_.names()).size() == names.size() : donor.is_intact(needed);
  if (!has_needed ||
      !std::ranges::all_of(names, [&](const std::string& name) { return donor.is_intact(name); }))
    return fail(ErrorKind::conflict, "a stored file is damaged");
  if (&donor == this) return {};
  for (const std::string& name : names) TRY(share(donor, name));
  save_checksums();
  return {};
}

Result<> BlobStore::adopt(const std::string& path, const std::string& name) {
  TRY(check(linkat(AT_FDCWD, path.c_str(), blobs_.get(), name.c_str(), 0), "keep ", path));
  TRY(check(fsync(blobs_.get()), "sync the snapshot"));
  const struct stat status = TRY(stat_of(TRY(blobs_.open_file(name, O_PATH)).get()));
  checksums_.blobs[name] = {"", nanoseconds_of(status.st_mtim), status.st_size};
  save_checksums();
  return {};
}

// The item's hash stays empty if its content is not there.
Result<> BlobStore::find_or_share(Manifest::Item& item, const Sources& sources,
                                  const Manifest::Item* earlier) {
  if (earlier != nullptr && sources.donor.is_intact(earlier->pack)) {
    std::tie(item.pack, item.offset, item.size, item.hash) =
        std::tie(earlier->pack, earlier->offset, earlier->size, earlier->hash);
  } else if (sources.donor.is_intact(item.text)) {
    item.hash = sources.donor.checksums_.blobs.at(item.text).hash;
  }
  return item.hash.empty() ? Result<>() : share(sources.donor, item.blob());
}

Result<> BlobStore::write_draft(const Files& files, const Folder& tree) const {
  const std::string draft = draft_of(files.front().second->blob());
  TRY(remove_tree(blobs_, draft));
  const Fd blob = TRY(blobs_.open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  std::string pack;
  pack.reserve(files.size() > 1 ? kLargestPack + kLargestPacked : 0);
  Folder folder;
  std::string folder_path;
  for (const auto& [path, item] : files) {
    if (!folder || parent_of(*path) != folder_path)
      folder = TRY(tree.open_folder(folder_path = parent_of(*path)));
    const Fd file = TRY(folder.open_file(name_of(*path), O_RDONLY | O_NONBLOCK | O_NOATIME));
    notice_next_write(file);
    if (item->pack.empty()) {
      TRY(in_context(copy_content(file, blob, TRY(stat_of(file.get())).st_size), *path));
      item->hash = TRY(hash_of(blobs_, draft, S_IFREG));
      continue;
    }
    const std::span<char> buffer = chunk_buffer();
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    TRY(check(size, "read ", *path));
    if (std::cmp_not_equal(size, item->size))
      return fail(ErrorKind::conflict, *path + " changed while it was copied", "try again");
    const std::string_view content(buffer.data(), item->size);
    item->offset = pack.size();
    item->hash = hash_of_content(content);
    pack += content;
  }
  return write_all(blob.get(), pack);
}

// A blob gets its final name only once it is on disk.
Result<> BlobStore::write_blobs(const std::vector<Files>& groups, const Folder& tree) {
  const auto open_draft = [&](const Files& files) {
    return blobs_.open_file(draft_of(files.front().second->blob()), O_RDONLY);
  };
  TRY(in_parallel(groups.size(), [&](std::size_t number) -> Result<> {
    TRY(write_draft(groups[number], tree));
    sync_file_range(TRY(open_draft(groups[number])).get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return {};
  }));
  for (const Files& files : groups) {
    const Manifest::Item& item = *files.front().second;
    const Fd draft = TRY(open_draft(files));
    TRY(check(fsync(draft.get()), "sync the snapshot"));
    const struct stat status = TRY(stat_of(draft.get()));
    checksums_.blobs[item.blob()] = {item.pack.empty() ? item.hash : "",
                                     nanoseconds_of(status.st_mtim), status.st_size};
  }
  for (const Files& files : groups) {
    const std::string& name = files.front().second->blob();
    TRY(check(renameat(blobs_.get(), draft_of(name).c_str(), blobs_.get(), name.c_str()),
              "store a file"));
  }
  return !groups.empty() ? check(fsync(blobs_.get()), "sync the snapshot") : Result<>();
}

Result<> BlobStore::add(Manifest& manifest, const Sources& sources) {
  // A damaged one is forgotten, and so is the base, which may need it.
  if (std::erase_if(checksums_.blobs, [&](const auto& blob) { return !is_intact(blob.first); }) > 0)
    std::erase_if(checksums_.blobs,
                  [](const auto& blob) { return blob.first.starts_with(kManifestBlobs); });
  std::unordered_map<std::string_view, const Manifest::Item*> packed;
  for (const auto& [path, item] : sources.latest.items) {
    if (!item.pack.empty()) packed[item.text] = &item;
  }
  // Hard links share one item's content.
  std::unordered_map<std::string_view, const Manifest::Item*> first_items;
  std::vector<Files> groups;
  Files small;
  for (auto& [path, item] : manifest.items) {
    if (!S_ISREG(item.mode) || !first_items.emplace(item.text, &item).second) continue;
    const auto earlier = packed.find(item.text);
    TRY(find_or_share(item, sources, earlier == packed.end() ? nullptr : earlier->second));
    if (item.hash.empty())
      (item.size <= kLargestPacked ? small : groups.emplace_back()).emplace_back(&path, &item);
  }
  std::string pack;
  std::uint64_t pack_bytes = kLargestPack;
  for (const auto& file : small) {
    if (small.size() < kFewestPacked || pack_bytes >= kLargestPack) {
      groups.emplace_back();
      pack = small.size() < kFewestPacked ? "" : random_id(cat("pack-", unix_nanoseconds()));
      pack_bytes = 0;
    }
    groups.back().push_back(file);
    file.second->pack = pack;
    pack_bytes += std::max(file.second->size, kKiB);
  }
  TRY(write_blobs(groups, sources.tree));
  for (auto& [path, item] : manifest.items) {
    if (!S_ISREG(item.mode) || !item.hash.empty()) continue;
    const Manifest::Item& first = *first_items.at(item.text);
    std::tie(item.pack, item.offset, item.hash) = std::tie(first.pack, first.offset, first.hash);
  }
  save_checksums();
  return {};
}

Result<> BlobStore::keep_only(const std::set<std::string>& names) {
  if (std::erase_if(checksums_.blobs,
                    [&](const auto& blob) { return !names.contains(blob.first); }) > 0)
    save_checksums();
  for (const std::string& name : TRY(blobs_.names())) {
    if (!names.contains(name)) TRY(remove_tree(blobs_, name));
  }
  return {};
}

Result<> BlobStore::extract(const Manifest::Item& item, const Folder& folder,
                            const std::string& name) const {
  const auto altered = [&] {
    // With a new time it no longer counts as intact, here or in any workspace that shares it.
    utimensat(blobs_.get(), item.blob().c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
    return fail(ErrorKind::conflict, "this file's copy is not what was saved");
  };
  auto opened = blobs_.open_file(item.blob(), O_RDONLY | O_NONBLOCK);
  if (!opened && opened.error().error_number == ENOENT)
    return fail(ErrorKind::conflict, "this file's copy is missing");
  const Fd blob = TRY(std::move(opened));
  const Fd file = TRY(folder.open_file(name, O_WRONLY | O_CREAT | O_EXCL));
  if (item.pack.empty()) {
    TRY(copy_content(blob, file, TRY(stat_of(blob.get())).st_size));
    return item.hash.empty() || TRY(hash_of(folder, name, S_IFREG)) == item.hash ? Result<>()
                                                                                 : altered();
  }
  const std::span<char> buffer = chunk_buffer();
  const ssize_t size = pread(blob.get(), buffer.data(), std::min(item.size, kLargestPacked),
                             static_cast<off_t>(item.offset));
  TRY(check(size, "read ", item.pack));
  const std::string_view content(buffer.data(), static_cast<std::size_t>(size));
  return hash_of_content(content) == item.hash ? write_all(file.get(), content) : altered();
}

}  // namespace sandboxd
