#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/folder.h"

namespace sandboxd {

// Changes a source wholly or not at all. New entries are first made beside their places, and old
// ones are only moved aside, so every step can be undone until the journal says that all are done.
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
    RECORD(Step, path, removes, adds, old_mode, new_mode)
  };

  std::string source;
  // Part of each temporary name.
  std::string token;
  Phase phase = Phase::staging;
  // Nanoseconds since 1970. All that was staged is older.
  std::int64_t staged_at = 0;
  std::vector<Step> steps;
  RECORD(Transaction, source, token, phase, staged_at, steps)

  // Makes a step's new entry, under a name in the folder where it belongs.
  using Stage = std::function<Result<>(const Step&, const Folder& folder, const std::string& name)>;

  // After an error, the source is as it was.
  // It is an error too if anything that it would replace has changed since `planned_at`.
  Result<> run(const std::string& journal, std::int64_t planned_at, const Stage& stage);
  // Finishes or undoes the one that a journal describes, if there is one.
  static Result<> recover(const std::string& journal);
};

}  // namespace sandboxd
