#pragma once

#include "base/text.h"
#include "model/sandbox_names.h"
#include "model/snapshot.h"

namespace sandboxd {

// Starts the name of the ancestor that a fork gets when it is made.
inline constexpr const char* kForkPoint = "fork-of:";

// The parts of one workspace's folder. docs/workspaces.md has the layout.
struct WorkspaceFolder {
  std::string path;
  RECORD(WorkspaceFolder, path)

  // All that a snapshot or a fork copies.
  [[nodiscard]] std::string changes() const { return path + "/changes"; }
  [[nodiscard]] std::string upper() const { return cat(changes(), '/', kProjectLayer); }
  [[nodiscard]] std::string git_upper() const { return cat(changes(), '/', kGitLayer); }
  // The copy of git's checkout that lies beneath one of those two layers.
  [[nodiscard]] std::string checkout(std::string_view layer) const {
    return cat(changes(), '/', kCheckoutLayers, layer);
  }
  [[nodiscard]] std::string baseline() const { return changes() + "/baseline.json"; }
  // What the source had at the changed text files, by hash.
  [[nodiscard]] std::string merge_bases() const { return changes() + "/merge-bases"; }
  // Where a change of the upper layer is staged. It has been decided on once the journal exists.
  [[nodiscard]] std::string incoming() const { return path + "/incoming"; }
  [[nodiscard]] std::string layer_journal() const { return incoming() + "/steps.json"; }
  // Manifests of its files, as they were when the workspace was forked or merged.
  // Each is named by the other workspace's unique name.
  [[nodiscard]] std::string ancestors() const { return path + "/ancestors"; }
  // A clone's layer of what has been applied. Reviews compare with it, and it is never mounted.
  [[nodiscard]] std::string applied() const { return path + "/applied"; }
  // What the sandbox sees as kDataFolder.
  [[nodiscard]] std::string data() const { return path + "/data"; }
  [[nodiscard]] std::string client_files() const { return path + "/plans"; }
  [[nodiscard]] std::string snapshots() const { return path + "/snapshots"; }
  [[nodiscard]] std::string blobs() const { return snapshots() + "/blobs"; }
  [[nodiscard]] std::string snapshot(const std::string& name) const {
    return cat(snapshots(), '/', name, ".json");
  }
  // This file exists from the start of an apply until that is finished or rolled back.
  [[nodiscard]] std::string apply_journal() const { return path + "/apply.json"; }

  // The manifest of a fork whose files are not in place yet. Empty for any other workspace.
  [[nodiscard]] std::string packed_files() const;
  // The oldest is first.
  [[nodiscard]] std::vector<SnapshotInfo> list_snapshots() const;
};

}  // namespace sandboxd
