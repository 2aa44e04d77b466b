#include "worker/snapshots.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "wire/codec.h"
#include "worker/manifest.h"
#include "workspace/copy_file.h"
#include "workspace/hash.h"

namespace sandboxd {
namespace {

// Past this many, one sync of the file system is cheaper than one of each.
constexpr std::size_t kMostSingleSyncs = 32;

// A file's blob is named by its inode and change time, so a blob that exists needs no copy. The
// files that a restore makes have new ones, and this lists the blobs that they came from.
struct Restored {
  std::map<std::string, std::string> blob_of;
  RECORD(Restored, blob_of)
};

// What is known of each blob, so that a snapshot need not read one again in order to share it.
struct Checksums {
  struct Blob {
    std::string hash;
    // While the blob has this change time, it is as it was written.
    std::int64_t changed = 0;
    std::int64_t size = 0;
    RECORD(Blob, hash, changed, size)
  };
  std::map<std::string, Blob> blobs;
  RECORD(Checksums, blobs)

  [[nodiscard]] bool vouches_for(const Folder& folder, const std::string& name) const {
    const auto known = blobs.find(name);
    const auto status = known == blobs.end() ? std::nullopt : folder.status(name);
    return status && nanoseconds_of(status->st_ctim) == known->second.changed &&
           status->st_size == known->second.size;
  }
};

std::string restored_path(const WorkspaceFolder& workspace) {
  return workspace.snapshots() + "/restored";
}
Result<Folder> open_blobs(const WorkspaceFolder& workspace) {
  return Folder::create(workspace.snapshots() + "/blobs");
}

Failure damaged_snapshot(const std::string& name, const std::string& cause) {
  return fail(ErrorKind::file_system, cat("the snapshot '", name, "' is damaged: ", cause),
              "the workspace is as it was; restore another snapshot, and delete this one");
}

Result<Manifest> read_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  auto manifest = decode_record<Manifest>(TRY(read_file(workspace.snapshot(name), kGiB)));
  return manifest ? std::move(manifest) : damaged_snapshot(name, manifest.error().message);
}

Result<Manifest> current_manifest(const WorkspaceFolder& workspace, const Folder& changes) {
  Manifest manifest = TRY(Manifest::of(changes));
  const Restored restored =
      decode_record<Restored>(read_file(restored_path(workspace), kGiB).value_or(""))
          .value_or(Restored{});
  for (auto& [path, item] : manifest.items) {
    const auto origin = restored.blob_of.find(item.text);
    if (S_ISREG(item.mode) && origin != restored.blob_of.end()) item.text = origin->second;
  }
  return manifest;
}

// Change times move in ticks. Once this one has passed, any further write gives a new time.
void outlast_clock_tick(const Manifest& manifest) {
  std::int64_t newest = 0;
  for (const auto& [path, item] : manifest.items) newest = std::max(newest, item.changed);
  timespec now{};
  for (int waited = 0; waited < 20 && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                       nanoseconds_of(now) <= newest;
       ++waited) {
    std::this_thread::sleep_for(Millis(1));
  }
}

// Gives the original and the copy.
Result<std::pair<Fd, Fd>> copy_file(const Folder& from, const std::string& path, const Folder& to,
                                    const std::string& name) {
  Fd original = TRY(from.open_file(path, O_RDONLY | O_NONBLOCK));
  Fd copy = TRY(to.open_file(name, O_WRONLY | O_CREAT | O_EXCL));
  TRY(copy_content(original, copy, TRY(stat_of(original.get())).st_size));
  return std::pair{std::move(original), std::move(copy)};
}

// Blobs get their names only once they are on disk. One that is in doubt is written again.
Result<> store_blobs(const Manifest& manifest, const Folder& changes, const Folder& blobs,
                     Checksums& checksums) {
  std::set<std::string> stored;
  std::vector<Fd> unsynced;
  for (const auto& [path, item] : manifest.items) {
    if (!S_ISREG(item.mode) || checksums.vouches_for(blobs, item.text) ||
        !stored.insert(item.text).second)
      continue;
    TRY(remove_tree(blobs, item.text + ".new"));
    auto [original, copy] =
        TRY(in_context(copy_file(changes, path, blobs, item.text + ".new"), path));
    // Writing back also makes the next write through a shared mapping set the change time.
    sync_file_range(original.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    if (stored.size() > kMostSingleSyncs) continue;
    sync_file_range(copy.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsynced.push_back(std::move(copy));
  }
  if (stored.size() > kMostSingleSyncs) TRY(check(syncfs(blobs.get()), "sync the snapshot"));
  for (const Fd& copy : unsynced) TRY(check(fsync(copy.get()), "sync the snapshot"));
  for (const std::string& name : stored) {
    TRY(check(renameat(blobs.get(), (name + ".new").c_str(), blobs.get(), name.c_str()),
              "store a file"));
    const struct stat status = TRY(stat_of(TRY(blobs.open_file(name, O_PATH)).get()));
    checksums.blobs[name] = {TRY(hash_of(blobs, name, S_IFREG)), nanoseconds_of(status.st_ctim),
                             status.st_size};
  }
  return check(fsync(blobs.get()), "sync the snapshot");
}

Result<> drop_unused_blobs(const WorkspaceFolder& workspace) {
  std::set<std::string> used;
  for (const SnapshotInfo& snapshot : workspace.list_snapshots()) {
    const auto manifest = read_snapshot(workspace, snapshot.name);
    // It may need any of them, until it is deleted too.
    if (!manifest) return {};
    for (const auto& [path, item] : manifest->items) used.insert(item.text);
  }
  const Folder blobs = TRY(open_blobs(workspace));
  for (const std::string& name : TRY(blobs.names())) {
    if (!used.contains(name)) TRY(remove_tree(blobs, name));
  }
  return {};
}

Result<> copy_tree(const std::string& from, const std::string& to) {
  if (!path_exists(from)) return {};
  const Folder original = TRY(Folder::open(from));
  return TRY(Manifest::of(original))
      .build(TRY(Folder::create(to)),
             [&](const std::string& path, const Manifest::Item&, const Folder& folder,
                 const std::string& name) -> Result<> {
               TRY(copy_file(original, path, folder, name));
               return {};
             });
}

}  // namespace

Result<> take_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  const Folder changes = TRY(Folder::create(workspace.changes()));
  Manifest manifest = TRY(current_manifest(workspace, changes));
  const Folder blobs = TRY(open_blobs(workspace));
  const std::string checksums_path = workspace.snapshots() + "/checksums";
  Checksums checksums =
      decode_record<Checksums>(read_file(checksums_path, kGiB).value_or("")).value_or(Checksums{});
  std::erase_if(checksums.blobs, [&](const auto& blob) { return !blobs.status(blob.first); });
  auto outcome = store_blobs(manifest, changes, blobs, checksums);
  if (outcome) {
    for (auto& [path, item] : manifest.items) {
      if (S_ISREG(item.mode)) item.hash = checksums.blobs.at(item.text).hash;
    }
    // Without it, the next snapshot only copies more.
    best_effort(replace_file(checksums_path, encode_record(checksums), Durability::survives_crash));
    outcome = replace_file(workspace.snapshot(name), encode_record(manifest),
                           Durability::survives_power_cut);
  }
  if (!outcome) best_effort(drop_unused_blobs(workspace));
  outlast_clock_tick(manifest);
  return outcome;
}

Result<> restore_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  const Manifest wanted = TRY(read_snapshot(workspace, name));
  const Folder blobs = TRY(open_blobs(workspace));
  const Folder changes = TRY(Folder::create(workspace.changes()));
  const Manifest current = TRY(current_manifest(workspace, changes));
  const std::string draft = workspace.changes() + ".new";
  TRY(remove_tree(draft));
  auto outcome = wanted.build(
      TRY(Folder::create(draft)),
      [&](const std::string& path, const Manifest::Item& item, const Folder& folder,
          const std::string& as) -> Result<> {
        const auto kept = current.items.find(path);
        if (kept != current.items.end() && S_ISREG(kept->second.mode) &&
            kept->second.text == item.text) {
          return check(linkat(changes.get(), path.c_str(), folder.get(), as.c_str(), 0), "keep it");
        }
        if (!blobs.status(item.text)) return damaged_snapshot(name, "this file's copy is missing");
        TRY(copy_file(blobs, item.text, folder, as));
        if (!item.hash.empty() && TRY(hash_of(folder, as, S_IFREG)) != item.hash)
          return damaged_snapshot(name, "this file's copy is not what was saved");
        return {};
      });
  if (outcome)
    outcome = check(
        renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, workspace.changes().c_str(), RENAME_EXCHANGE),
        "restore ", name);
  TRY(remove_tree(draft));
  TRY(outcome);

  Restored restored;
  const Manifest made = TRY(Manifest::of(TRY(Folder::open(workspace.changes()))));
  for (const auto& [path, item] : made.items) {
    if (S_ISREG(item.mode)) restored.blob_of[item.text] = wanted.items.at(path).text;
  }
  outlast_clock_tick(made);
  // Without it, the next snapshot only copies more.
  best_effort(
      replace_file(restored_path(workspace), encode_record(restored), Durability::survives_crash));
  return {};
}

Result<> drop_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  TRY(remove_tree(workspace.snapshot(name)));
  return drop_unused_blobs(workspace);
}

Result<WrittenPaths> written_since(const WorkspaceFolder& workspace, const std::string& name) {
  const Manifest then = TRY(read_snapshot(workspace, name));
  const Manifest now = TRY(current_manifest(workspace, TRY(Folder::create(workspace.changes()))));
  WrittenPaths written;
  const auto add = [&](std::set<std::string>& paths, const std::string& path) {
    // At the top are the layers themselves, and the daemon's own notes.
    if (!path.contains('/') || path.starts_with(kCheckoutLayers)) return;
    if (is_within(path, kProjectLayer)) {
      paths.insert(relative_to(path, kProjectLayer));
    } else {
      ++written.elsewhere;
    }
  };
  for (const auto& [path, item] : now.items) {
    const auto old = then.items.find(path);
    if (old == then.items.end() ||
        std::tie(item.mode, item.text, item.opaque) !=
            std::tie(old->second.mode, old->second.text, old->second.opaque))
      add(written.present, path);
  }
  for (const auto& [path, item] : then.items) {
    if (!now.items.contains(path) && now.items.contains(parent_of(path))) add(written.gone, path);
  }
  return written;
}

Result<> copy_changes(const WorkspaceFolder& from, const WorkspaceFolder& to) {
  TRY(copy_tree(from.changes(), to.changes()));
  return copy_tree(from.applied(), to.applied());
}

}  // namespace sandboxd
