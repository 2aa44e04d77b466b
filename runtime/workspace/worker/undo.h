#pragma once

#include "workspace/protocol/progress.h"

namespace sandboxd {

// Keeps what an apply replaces, and puts it back.

// For a transaction that is staged. `overwritten` are its conflicts. After a failure the folder
// holds a record that says why, if there is room for one.
Result<> keep_for_undo(const ApplyParams& params, const ApplyJournal& transaction,
                       std::vector<std::string> overwritten, Progress& progress);

Result<ApplyJournal> read_undo_steps(const UndoFolder& undo);

// Changes nothing, and lists conflicts, if the user has changed any of the apply's paths since.
Result<Updated> undo_in_source(const UndoParams& params, Progress progress);

}  // namespace sandboxd
