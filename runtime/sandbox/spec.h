#pragma once

#include "base/lease.h"
#include "base/tree/file_time.h"
#include "sandbox/copy_layer.h"
#include "sandbox/layer_template.h"
#include "sandbox/source_watcher.h"
#include "sandbox/write_guard.h"

namespace sandboxd {

// All that decides what a sandbox is. One that was built ahead serves a caller only if its spec
// equals the one that the caller would get now.
struct SandboxSpec {
  View view;
  // Without the time limits, which belong to a command.
  Limits limits;
  std::shared_ptr<const Fd> filter;
  NetworkPolicy network;
  // Keeps the image's files in place, even if the image is removed.
  Lease image;
  bool as_root = false;
  CopiedPaths copied_paths;
  std::shared_ptr<SourceWatcher> watcher;
  std::uint64_t mount_generation = 0;
  // The host's git HEAD, branch and index, as they were at one moment.
  std::shared_ptr<const LayerTemplate> checkout;
  WriteGuard write_guard;
  // The folder of a workspace's upper layers. Without one, the sandbox is single-use: it runs one
  // command, on layers in its scratch folder.
  std::string changes;
  // The host folder that a workspace sees as kDataFolder.
  std::string data;
  // The host folder of a lasting home, or empty.
  std::string home;
  FileId home_id;

  bool operator==(const SandboxSpec&) const = default;
  // A person can allow further hosts while it runs.
  [[nodiscard]] bool is_open() const {
    return network.asks || (network.has_egress() && !single_use());
  }

  [[nodiscard]] bool single_use() const { return changes.empty(); }
  // A file time. A sandbox that is built or refreshed from now on shows each older change.
  [[nodiscard]] std::int64_t source_time() const {
    if (view.project().source.empty()) return 0;
    return watcher ? watcher->time() : next_file_time();
  }
  [[nodiscard]] std::uint64_t edit_count() const { return watcher ? watcher->edit_count() : 0; }

  // Nothing if a change of the source could have gone unseen.
  [[nodiscard]] std::optional<std::uint64_t> source_generation() const {
    return watcher ? watcher->generation() : std::nullopt;
  }
};

}  // namespace sandboxd
