// What the smaller files of the state folder hold. formats.cpp says how they are written.
#pragma once

#include <map>

#include "model/keys.h"
#include "store/workspace_record.h"

namespace sandboxd {

// bases/ID/base.json: a frozen copy of a source, which clones share.
struct BaseRecord {
  std::string id;
  std::string source;
  std::vector<std::string> skipped;
  // The copy is whole, so a later clone may be a layer on top of it.
  bool reusable = false;
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  bool operator==(const BaseRecord&) const = default;
};

// keys.json
struct KeyFile {
  struct Entry {
    KeyInfo info;
    // Of the secret, which is never stored.
    std::string hash;
    bool operator==(const Entry&) const = default;
  };
  std::vector<Entry> keys;
  bool operator==(const KeyFile&) const = default;
};

// A live workspace's baseline.json: what the source had at each path, at the time when the path
// first showed in the upper layer. Each line after the first has only the notes that have changed.
struct BaselineRecord {
  struct Note {
    // The workspace's version takes in the source's changes before this file time, and no others.
    std::int64_t since = 0;
    // 0 if the source had nothing there.
    std::uint32_t mode = 0;
    // While the source's file has this inode and ctime, it has the noted content.
    std::uint64_t inode = 0;
    std::int64_t changed = 0;
    // Empty for a folder, and for a large file that no apply has reached.
    std::string hash;
    std::int64_t size = 0;
    // The upper layer hides all that the source has beneath this path.
    bool hides = false;
    // The source changed in the same interval as the workspace, so its earlier content is unknown.
    bool disputed = false;
    // The source got this path from an apply, and the overlay may not have noticed that yet.
    bool applied = false;
    // The hash of a version that took in the source's edits while processes ran. One of them may
    // have read the file before that, so a write before the next command starts is taken to rest
    // on the earlier base. `earlier_hash` is empty if that base is unknown.
    std::string rebased_to;
    std::string earlier_hash;
    std::uint32_t earlier_mode = 0;
    bool operator==(const Note&) const = default;
  };

  // The file time at which the latest command started. New notes take it as their `since`.
  std::int64_t command_started = 0;
  // The top folder has the empty path.
  std::map<std::string, Note> notes;
  // Some of the upper layer may no longer differ from the source.
  bool prune_due = false;
  // In a later line, the paths that no longer have a note.
  std::vector<std::string> dropped;
  bool operator==(const BaselineRecord&) const = default;
};

// A workspace's apply.json: the steps of an apply, and how far it has come.
struct ApplyJournal {
  enum class Phase : std::uint8_t { staging, swapping, done };
  struct Step {
    // Relative to the source.
    std::string path;
    bool removes = false;
    bool adds = false;
    // A step that neither removes nor adds changes a folder's mode.
    std::uint32_t old_mode = 0;
    std::uint32_t new_mode = 0;
    // Fingerprints of what it removes and adds. The journals of release 0.1.0 have none.
    std::string old_content;
    std::string new_content;
    // The folder that holds `path` is found by its inode if the user moves it.
    std::uint64_t folder_inode = 0;
    bool operator==(const Step&) const = default;
  };

  std::string source;
  // Part of each temporary name.
  std::string token;
  Phase phase = Phase::staging;
  // Only in the journals of release 0.1.0, which stages nothing with a later modification time.
  std::int64_t staged_at = 0;
  std::vector<Step> steps;
  bool operator==(const ApplyJournal&) const = default;
};

// A workspace's incoming/steps.json: a change of its upper layer that has been decided on. Each
// step can be repeated, so the next daemon can finish them all.
struct LayerJournal {
  // `put` moves the staged entry that is named by the step's number. `hide` leaves a whiteout, and
  // `drop` leaves nothing.
  enum class Action : std::uint8_t { make_folder, set_mode, make_opaque, put, hide, drop };

  struct Step {
    std::string path;
    Action action = Action::drop;
    std::uint32_t mode = 0;
    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;
  // The name of the temporary file that a step may make beside its path.
  std::string draft;
  bool operator==(const LayerJournal&) const = default;
};

// undo/ID/undo.json: one apply that can be taken back.
struct UndoRecord {
  std::string id;
  // The workspace may have been removed since, and is then made again.
  WorkspaceRecord workspace;
  // Milliseconds since 1970.
  std::int64_t applied = 0;
  std::uint64_t bytes = 0;
  // The paths at which a forced apply overwrote the user's edits.
  std::vector<std::string> overwritten;
  // Why the replaced files could not be kept. Empty if they were.
  std::string problem;
  bool operator==(const UndoRecord&) const = default;
};

// snapshots/NAME.json: all that is in a tree of layers, except the content of its files.
struct Manifest {
  struct Item {
    std::uint32_t mode = 0;
    // Nanoseconds since 1970.
    std::int64_t modified = 0;
    // A link's target, or the name of a file's blob. Hard links share one blob.
    std::string text;
    bool opaque = false;
    // While a file has this inode and ctime, its content is unchanged.
    std::uint64_t inode = 0;
    std::int64_t changed = 0;
    // Of a file's content. Only snapshots have it, and none that release 0.1.0 made.
    std::string hash;
    // A blob that holds many small files, and this one's place in it. Without it, `text` is the
    // blob.
    std::string pack;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    bool operator==(const Item&) const = default;

    [[nodiscard]] const std::string& blob() const { return pack.empty() ? text : pack; }
  };
  // By relative path, so each folder comes before what it holds.
  std::map<std::string, Item> items;
  // A blob with an earlier manifest. This one then has only the entries of `folders`, and takes all
  // others from that.
  std::string base;
  std::vector<std::string> folders;
  bool operator==(const Manifest&) const = default;
};

// snapshots/base, with which a snapshot can tell what differs from a large manifest without reading
// it.
struct ManifestDigests {
  std::string blob;
  // A hash of each folder's entries, by its path.
  std::map<std::string, std::string> of_folder;
  bool operator==(const ManifestDigests&) const = default;
};

// snapshots/restored. A file's blob is named by its inode and ctime, so a blob that exists needs no
// copy. The files that a restore makes have new ones, and this maps them to their blobs.
struct RestoredBlobs {
  std::map<std::string, std::string> blob_of;
  bool operator==(const RestoredBlobs&) const = default;
};

// snapshots/checksums, with which a snapshot can share a blob without reading it again.
struct BlobChecksums {
  struct Blob {
    std::string hash;
    // While the blob has this mtime, it is as it was written. A fork's link to it changes the
    // ctime.
    std::int64_t changed = 0;
    std::int64_t size = 0;
    bool operator==(const Blob&) const = default;
  };
  std::map<std::string, Blob> blobs;
  bool operator==(const BlobChecksums&) const = default;
};

}  // namespace sandboxd
