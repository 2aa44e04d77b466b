#pragma once

#include "policy/config.h"
#include "store/base_store.h"
#include "store/disk_reserve.h"
#include "store/image_store.h"
#include "store/journal.h"
#include "store/undo_store.h"
#include "store/workspace_store.h"

namespace sandboxd {

// The layout of the state folder as a whole. A release that reads an older one refuses this.
inline constexpr std::uint64_t kStateFormat = 2;

// Brings older state up to kStateFormat. Refuses, untouched, state that a newer release wrote.
Result<> upgrade_state_folder(const std::string& state_folder);

// The state folder. Each part is safe from any thread.
struct Store {
  Store(const std::string& folder, const Config& config, Journal::Listener listener)
      : workspaces(folder),
        bases(folder),
        images(folder),
        reserve(folder),
        undo(folder, {config.undo_retention, config.max_undo_disk}),
        journal(folder + "/journal.db", config.journal_retention, std::move(listener)) {}

  WorkspaceStore workspaces;
  BaseStore bases;
  ImageStore images;
  DiskReserve reserve;
  UndoStore undo;
  Journal journal;
  // When this daemon opened it, in milliseconds since 1970.
  std::int64_t opened = unix_milliseconds();
};

}  // namespace sandboxd
