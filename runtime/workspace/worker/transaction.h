#pragma once

#include <functional>

#include "base/folder.h"
#include "store/records.h"
#include "workspace/worker/fingerprint.h"

namespace sandboxd {

// Changes a source wholly or not at all. New entries are first made beside their places, and old
// ones are only moved aside, so every step can be undone until the journal says that all are done.
// Nothing is deleted that the user has written to meanwhile.
struct Transaction : ApplyJournal {
  // For the user: where a second version of a file was kept, and why.
  using Notes = std::vector<std::string>;

  // Of the new files, once they are staged.
  FileHashes staged_hashes;

  // One apply at a time holds this, whatever its workspace or daemon.
  static Result<Folder> lock(const std::string& source);

  // Notes what the steps would replace, as it is now. `run` fails if that changes.
  Result<> fingerprint_source();

  // Makes a step's new entry, under a name in the folder where it belongs.
  using Stage = std::function<Result<>(const Step&, const Folder& folder, const std::string& name)>;
  struct Hooks {
    Stage stage;
    // Runs once all is staged and fingerprinted. A failure ends the transaction.
    std::function<Result<>()> before_swap;
    std::function<void()> before_rollback;
    // Runs once the transaction has taken effect, while its journal still says so.
    std::function<void()> after_swap;
  };
  // After an error, the source is as it was. It is an error that another program has a file open
  // for writing, unless `force`: that file is then kept under another name.
  Result<Notes> run(const std::string& journal, bool force, const Hooks& hooks,
                    std::string_view verb = "applied");

  // Finishes or undoes the one that a journal describes, if there is one. A journal that cannot be
  // read is set aside.
  static Result<Notes> recover(const std::string& journal, const std::string& source);
};

[[nodiscard]] Failure changed_during_apply(const std::string& path);

}  // namespace sandboxd
