#pragma once

#include <functional>

#include "base/folder.h"

namespace sandboxd {

// Changes a source wholly or not at all. New entries are first made beside their places, and old
// ones are only moved aside, so every step can be undone until the journal says that all are done.
// Nothing is deleted that the user has written to meanwhile.
struct Transaction {
  enum class Phase : std::uint8_t { staging, swapping, done, last = done };
  struct Step {
    // Relative to the source.
    std::string path;
    bool removes = false;
    bool adds = false;
    // With neither, it changes a folder's mode.
    std::uint32_t old_mode = 0;
    std::uint32_t new_mode = 0;
    // Fingerprints of what it removes and adds. The journals of version 0.1.0 have none.
    std::string old_content;
    std::string new_content;
    // Of the folder that `path` is in, by which that is found if the user moves it.
    std::uint64_t folder_inode = 0;
    RECORD(Step, path, removes, adds, old_mode, new_mode, old_content, new_content, folder_inode)
  };

  std::string source;
  // Part of each temporary name.
  std::string token;
  Phase phase = Phase::staging;
  // Only in the journals of version 0.1.0, which stages nothing with a later modification time.
  std::int64_t staged_at = 0;
  std::vector<Step> steps;
  RECORD(Transaction, source, token, phase, staged_at, steps)

  // For the user: where a second version of a file was kept, and why.
  using Notes = std::vector<std::string>;

  // One apply at a time holds this, whatever its workspace or daemon.
  static Result<Folder> lock(const std::string& source);

  // Notes what the steps would replace, as it is now. `run` fails if that changes.
  Result<> fingerprint_source();

  // Makes a step's new entry, under a name in the folder where it belongs.
  using Stage = std::function<Result<>(const Step&, const Folder& folder, const std::string& name)>;
  // After an error, the source is as it was. It is an error that another program has a file open
  // for writing, unless `force`: that file is then kept under another name.
  Result<Notes> run(const std::string& journal, bool force, const Stage& stage);

  // Finishes or undoes the one that a journal describes, if there is one. A journal that cannot be
  // read is set aside.
  static Result<Notes> recover(const std::string& journal, const std::string& source);
};

[[nodiscard]] Failure changed_during_apply(const std::string& path);

}  // namespace sandboxd
