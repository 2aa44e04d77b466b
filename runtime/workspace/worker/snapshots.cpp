#include "workspace/worker/snapshots.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "model/source_edit.h"
#include "store/formats.h"
#include "store/power_cuts.h"
#include "workspace/worker/blob_store.h"
#include "workspace/worker/manifest.h"
#include "workspace/worker/manifest_delta.h"

namespace sandboxd {
namespace {

std::string restored_path(const WorkspaceFolder& workspace) {
  return workspace.snapshots() + "/restored";
}
// A link to the manifest that was last written or restored, which tells what the packs hold.
std::string latest_path(const WorkspaceFolder& workspace) {
  return workspace.snapshots() + "/latest";
}

void note_latest(const WorkspaceFolder& workspace, const std::string& manifest) {
  unlink(latest_path(workspace).c_str());
  best_effort(link(manifest.c_str(), latest_path(workspace).c_str()));
}

std::string digests_path(const WorkspaceFolder& workspace) {
  return workspace.snapshots() + "/base";
}

Result<Manifest> read_without_base(const std::string& path) {
  return from_stored<Manifest>(TRY(read_file(path, kGiB)));
}

// Each manifest is in a subfolder of its workspace's.
WorkspaceFolder holder_of(const std::string& manifest) { return {parent_of(parent_of(manifest))}; }

Result<Manifest> read_manifest(const std::string& path) {
  Manifest manifest = TRY(read_without_base(path));
  if (manifest.base.empty()) return manifest;
  Manifest base = TRY(read_without_base(join_path(holder_of(path).blobs(), manifest.base)));
  return with_base(std::move(manifest), std::move(base));
}

// A manifest has about 250 bytes for each file.
bool is_larger_than(const std::string& manifest, std::uint64_t bytes) {
  struct stat status{};
  return stat(manifest.c_str(), &status) == 0 && std::cmp_greater(status.st_size, bytes);
}

bool has_many_files(const std::string& manifest) {
  return is_larger_than(manifest, 64 * kKiB) ||
         !read_without_base(manifest).value_or(Manifest{}).base.empty();
}

Failure damaged_snapshot(const std::string& name, const std::string& cause) {
  return fail(ErrorKind::file_system, cat("the snapshot '", name, "' is damaged: ", cause),
              "the workspace is as it was; restore another snapshot, and delete this one");
}

Result<Manifest> read_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  auto manifest = read_manifest(workspace.snapshot(name));
  return manifest ? std::move(manifest) : damaged_snapshot(name, manifest.error().message);
}

// A file that a power cut may have emptied must not pass for the one that a snapshot has stored.
Result<Manifest> identify_files(const WorkspaceFolder& workspace, const Folder& changes) {
  Manifest manifest = TRY(manifest_of(changes));
  const std::string cut = last_power_cut(workspace);
  for (auto& [path, item] : manifest.items) {
    if (S_ISREG(item.mode) && !cut.empty()) item.text += '-' + cut;
  }
  return manifest;
}

Result<Manifest> current_manifest(const WorkspaceFolder& workspace, const Folder& changes) {
  Manifest manifest = TRY(identify_files(workspace, changes));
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

Result<> drop_unused_blobs(const WorkspaceFolder& workspace) {
  std::vector<std::string> manifests;
  for (const SnapshotInfo& snapshot : workspace.list_snapshots())
    manifests.push_back(workspace.snapshot(snapshot.name));
  for (const std::string& name :
       Folder::open(workspace.ancestors()).value_or(Folder()).readable_names())
    manifests.push_back(join_path(workspace.ancestors(), name));
  std::set<std::string> used;
  // The next snapshot's base may be a link to one of these, and then has all its blobs.
  const std::string base =
      from_stored<ManifestDigests>(read_file(digests_path(workspace), kGiB).value_or(""))
          .value_or(ManifestDigests{})
          .blob;
  const auto inode_of = [](const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
  };
  if (std::ranges::count(manifests, inode_of(join_path(workspace.blobs(), base)), inode_of) > 0)
    used.insert(base);
  while (!manifests.empty()) {
    const auto manifest = read_without_base(manifests.back());
    manifests.pop_back();
    // An unreadable snapshot may need any blob, so keep them all until it is deleted.
    if (!manifest) return {};
    for (const auto& [file, item] : manifest->items) used.insert(item.blob());
    if (!manifest->base.empty() && used.insert(manifest->base).second)
      manifests.push_back(join_path(workspace.blobs(), manifest->base));
  }
  return TRY(BlobStore::open(workspace)).keep_only(used);
}

// Writes a manifest of the files of `from`, whose content goes to the blobs of `holder`.
Result<> store_files(const WorkspaceFolder& from, const WorkspaceFolder& holder,
                     const std::string& path) {
  const Folder changes = TRY(Folder::create(from.changes()));
  constexpr std::size_t kFewestForBase = 1000;
  Manifest whole = TRY(current_manifest(from, changes));
  BlobStore blobs = TRY(BlobStore::open(holder));
  const BlobStore other = TRY(BlobStore::open(from));
  const BlobStore& donor = from == holder ? blobs : other;

  const bool is_large = whole.items.size() >= kFewestForBase;
  ManifestDigests digests{
      random_id(cat(kManifestBlobs, unix_nanoseconds())),
      is_large ? digests_of_folders(whole) : std::map<std::string, std::string>{}};
  const auto base = from_stored<ManifestDigests>(
      is_large ? read_file(digests_path(from), kGiB).value_or("") : "");
  std::optional<Manifest> delta =
      base ? difference_from(*base, whole, digests.of_folder) : std::nullopt;
  if (delta && !blobs.share_all(donor, base->blob)) delta.reset();
  // Reading a large one would cost more than copying a few files again.
  Result<Manifest> latest = delta ? Manifest{} : read_manifest(latest_path(from));
  if (delta && !is_larger_than(latest_path(from), whole.items.size() * 100))
    latest = read_without_base(latest_path(from));

  Manifest& stored = delta ? *delta : whole;
  auto outcome = blobs.add(stored, {changes, donor, latest.value_or(Manifest{})});
  if (outcome) outcome = replace_file(path, to_stored(stored), Durability::survives_power_cut);
  outcome ? note_latest(holder, path) : best_effort(drop_unused_blobs(holder));
  if (outcome && is_large && !delta && blobs.adopt(path, digests.blob))
    best_effort(replace_file(digests_path(holder), to_stored(digests), Durability::survives_crash));
  wait_for_next_tick(whole);
  return outcome;
}

// Atomic: the workspace ends up with either its old files or those of the manifest at `path`.
Result<> restore_files(const WorkspaceFolder& workspace, const Manifest& wanted,
                       const std::string& path) {
  const BlobStore blobs = TRY(BlobStore::open(workspace));
  const Folder changes = Folder::open(workspace.changes()).value_or(Folder());
  const Manifest current = changes ? TRY(current_manifest(workspace, changes)) : Manifest{};
  const std::string draft = workspace.changes() + ".new";
  TRY(remove_tree(draft));
  auto outcome = build_tree(
      wanted, TRY(Folder::create(draft)),
      [&](const std::string& file, const Manifest::Item& item, const Folder& folder,
          const std::string& as) {
        const auto kept = current.items.find(file);
        if (kept == current.items.end() || !S_ISREG(kept->second.mode) ||
            kept->second.text != item.text)
          return blobs.extract(item, folder, as);
        return check(linkat(changes.get(), file.c_str(), folder.get(), as.c_str(), 0), "keep it");
      });
  if (outcome)
    outcome = check(renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, workspace.changes().c_str(),
                              changes ? RENAME_EXCHANGE : RENAME_NOREPLACE),
                    "put the files in place");
  TRY(remove_tree(draft));
  TRY(outcome);

  RestoredBlobs restored;
  const Manifest made = TRY(identify_files(workspace, TRY(Folder::open(workspace.changes()))));
  for (const auto& [file, item] : made.items) {
    if (S_ISREG(item.mode)) restored.blob_of[item.text] = wanted.items.at(file).text;
  }
  wait_for_next_tick(made);
  // If these fail, the next snapshot only copies more.
  note_latest(workspace, path);
  best_effort(
      replace_file(restored_path(workspace), to_stored(restored), Durability::survives_crash));
  return {};
}

// Fails if a blob is damaged.
Result<> share_snapshot(const WorkspaceFolder& from, const std::string& name,
                        const WorkspaceFolder& fork, const std::string& path) {
  TRY(TRY(BlobStore::open(fork)).share_all(TRY(BlobStore::open(from))));
  return check(link(from.snapshot(name).c_str(), path.c_str()), "share the snapshot");
}

}  // namespace

Result<> take_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  return store_files(workspace, workspace, workspace.snapshot(name));
}

Result<> restore_snapshot(const WorkspaceFolder& workspace, const std::string& name) {
  auto restored =
      restore_files(workspace, TRY(read_snapshot(workspace, name)), workspace.snapshot(name));
  if (restored || restored.error().kind != ErrorKind::conflict) return restored;
  return damaged_snapshot(name, restored.error().message);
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
                      const WorkspaceFolder& fork, const std::string& current) {
  TRY(Folder::create(fork.ancestors()));
  const std::string path = join_path(fork.ancestors(), kForkPoint + original);
  if (current.empty() || !has_many_files(from.snapshot(current)) ||
      !share_snapshot(from, current, fork, path))
    TRY(store_files(from, fork, path));
  if (path_exists(from.applied())) TRY(link_tree(from.applied(), fork.applied()));
  return has_many_files(path) ? Result<>() : unpack_fork(fork);
}

Result<> unpack_fork(const WorkspaceFolder& fork) {
  const std::string path = fork.packed_files();
  if (path.empty()) return {};
  const Manifest manifest = TRY(in_context(read_manifest(path), path));
  TRY(restore_files(fork, manifest, path));
  // It has no other manifest yet.
  std::set used{manifest.base};
  for (const auto& [file, item] : manifest.items) used.insert(item.blob());
  return TRY(BlobStore::open(fork)).keep_only(used);
}

Result<> keep_ancestor(const WorkspaceFolder& workspace, const std::string& other) {
  TRY(Folder::create(workspace.ancestors()));
  const std::string path = join_path(workspace.ancestors(), other);
  const bool replaces = path_exists(path);
  TRY(store_files(workspace, workspace, path));
  return replaces ? drop_unused_blobs(workspace) : Result<>();
}

Result<std::set<std::string>> unpack_ancestor(const std::string& ancestor,
                                              const WorkspaceFolder& workspace,
                                              const std::string& into) {
  Manifest manifest = TRY(in_context(read_manifest(ancestor), ancestor));
  const Manifest now = TRY(current_manifest(workspace, TRY(Folder::open(workspace.changes()))));
  std::set<std::string> unchanged;
  std::erase_if(manifest.items, [&](const auto& entry) {
    const auto& [path, item] = entry;
    if (!is_within(path, kProjectLayer)) return !is_within(path, kGitLayer);
    const auto current = now.items.find(path);
    if (!S_ISREG(item.mode) || is_in_git_folder(path) || current == now.items.end() ||
        std::tie(item.mode, item.text) != std::tie(current->second.mode, current->second.text))
      return false;
    unchanged.insert(relative_to(path, kProjectLayer));
    return true;
  });
  const BlobStore blobs = TRY(BlobStore::open(holder_of(ancestor)));
  TRY(build_tree(manifest, TRY(Folder::create(into)),
                 [&](const std::string&, const Manifest::Item& item, const Folder& folder,
                     const std::string& name) { return blobs.extract(item, folder, name); }));
  return unchanged;
}

}  // namespace sandboxd
