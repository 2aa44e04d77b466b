#include "workspace/worker/snapshots.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"
#include "workspace/worker/manifest.h"

namespace sandboxd {
namespace {

// With more files than this, one syncfs is cheaper than an fsync of each.
constexpr std::size_t kMostSingleSyncs = 32;

bool is_intact(const Folder& blobs, const std::string& name, const BlobChecksums& checksums) {
  const auto known = checksums.blobs.find(name);
  const auto status = known == checksums.blobs.end() ? std::nullopt : blobs.status(name);
  return status && nanoseconds_of(status->st_ctim) == known->second.changed &&
         status->st_size == known->second.size;
}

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
  auto manifest = from_stored<Manifest>(TRY(read_file(workspace.snapshot(name), kGiB)));
  return manifest ? std::move(manifest) : damaged_snapshot(name, manifest.error().message);
}

Result<Manifest> current_manifest(const WorkspaceFolder& workspace, const Folder& changes) {
  Manifest manifest = TRY(manifest_of(changes));
  const RestoredBlobs restored =
      from_stored<RestoredBlobs>(read_file(restored_path(workspace), kGiB).value_or(""))
          .value_or(RestoredBlobs{});
  for (auto& [path, item] : manifest.items) {
    const auto origin = restored.blob_of.find(item.text);
    if (S_ISREG(item.mode) && origin != restored.blob_of.end()) item.text = origin->second;
  }
  return manifest;
}

// ctime advances in ticks. Waits for the current tick to end, so that any later write gets a new
// ctime.
void wait_for_next_tick(const Manifest& manifest) {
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

// A blob gets its final name only once it is on disk. A blob that `checksums` cannot confirm is
// written again.
Result<> store_blobs(const Manifest& manifest, const Folder& changes, const Folder& blobs,
                     BlobChecksums& checksums) {
  std::set<std::string> stored;
  std::vector<Fd> unsynced;
  for (const auto& [path, item] : manifest.items) {
    if (!S_ISREG(item.mode) || is_intact(blobs, item.text, checksums) ||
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
    // An unreadable snapshot may need any blob, so keep them all until it is deleted.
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
  return build_tree(TRY(manifest_of(original)), TRY(Folder::create(to)),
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
  BlobChecksums checksums = from_stored<BlobChecksums>(read_file(checksums_path, kGiB).value_or(""))
                                .value_or(BlobChecksums{});
  std::erase_if(checksums.blobs, [&](const auto& blob) { return !blobs.status(blob.first); });
  auto outcome = store_blobs(manifest, changes, blobs, checksums);
  if (outcome) {
    for (auto& [path, item] : manifest.items) {
      if (S_ISREG(item.mode)) item.hash = checksums.blobs.at(item.text).hash;
    }
    // Without it, the next snapshot only copies more.
    best_effort(replace_file(checksums_path, to_stored(checksums), Durability::survives_crash));
    outcome =
        replace_file(workspace.snapshot(name), to_stored(manifest), Durability::survives_power_cut);
  }
  if (!outcome) best_effort(drop_unused_blobs(workspace));
  wait_for_next_tick(manifest);
  return outcome;
}

Result<> restore_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  const Manifest wanted = TRY(read_snapshot(workspace, name));
  const Folder blobs = TRY(open_blobs(workspace));
  const Folder changes = TRY(Folder::create(workspace.changes()));
  const Manifest current = TRY(current_manifest(workspace, changes));
  const std::string draft = workspace.changes() + ".new";
  TRY(remove_tree(draft));
  auto outcome = build_tree(
      wanted, TRY(Folder::create(draft)),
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

  RestoredBlobs restored;
  const Manifest made = TRY(manifest_of(TRY(Folder::open(workspace.changes()))));
  for (const auto& [path, item] : made.items) {
    if (S_ISREG(item.mode)) restored.blob_of[item.text] = wanted.items.at(path).text;
  }
  wait_for_next_tick(made);
  // If this write fails, the next snapshot only copies more.
  best_effort(
      replace_file(restored_path(workspace), to_stored(restored), Durability::survives_crash));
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
    // Top-level entries are the layers themselves and the daemon's own files, so skip them.
    if (!path.contains('/') || path.starts_with(kCheckoutLayers) ||
        is_within(path, name_of(workspace.merge_bases())))
      return;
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

Result<> copy_to_fork(const WorkspaceFolder& from, const std::string& original,
                      const WorkspaceFolder& fork) {
  TRY(copy_tree(from.changes(), fork.changes()));
  TRY(copy_tree(from.applied(), fork.applied()));
  return keep_ancestor(fork, kForkPoint + original);
}

Result<> keep_ancestor(const WorkspaceFolder& workspace, const std::string& other) {
  const std::string draft = workspace.path + "/ancestor.new";
  const std::string ancestor = join_path(workspace.ancestors(), other);
  TRY(remove_tree(draft));
  TRY(Folder::create(draft));
  for (const char* layer : {kProjectLayer, kGitLayer})
    TRY(copy_tree(join_path(workspace.changes(), layer), join_path(draft, layer)));
  TRY(Folder::create(ancestor));
  TRY(check(renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, ancestor.c_str(), RENAME_EXCHANGE),
            "keep the common files"));
  return remove_tree(draft);
}

}  // namespace sandboxd
