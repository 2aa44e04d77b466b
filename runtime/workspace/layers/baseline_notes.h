// Making a note of a source's entry, and comparing with one. Only Baseline's own files use these.
#pragma once

#include "workspace/layers/baseline.h"

namespace sandboxd {

// What is known of the source folder that a walk is in.
struct SourceWindow {
  std::int64_t since = 0;
  // A file that is in the upper layer may have been copied up from it at any time since this.
  std::int64_t copied_since = since;
  // It, or one above it, was moved since then, which leaves no trace on the files in it.
  bool moved = false;
  bool entries_changed = false;
  // The upper layer's folder, or one above it, is opaque.
  bool is_hidden = false;
  // The nearest opaque folder in the upper layer is one that follows the source.
  bool is_following = false;
  // Until this walk, the upper layer kept commands from seeing the user's edits here.
  bool edits_were_hidden = false;
};

// A change of a folder's entries sets both times. A move or a chmod sets only the one.
[[nodiscard]] bool was_moved(const struct stat& folder, std::int64_t since);

[[nodiscard]] Baseline::Note first_note(const Folder& upper, const Folder& source,
                                        const std::string& name,
                                        const std::optional<struct stat>& status,
                                        const SourceWindow& window);

// For the source's entry, whose recorded identity can save reading it.
[[nodiscard]] bool differs_from_note(const Baseline::Note& note, const Folder* folder,
                                     const std::string& name,
                                     const std::optional<struct stat>& status);

}  // namespace sandboxd
