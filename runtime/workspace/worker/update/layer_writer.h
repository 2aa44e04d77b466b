#pragma once

#include "base/names.h"
#include "workspace/layers/baseline.h"

namespace sandboxd {

// One step of a LayerJournal, and how programs that are running come to see it.
struct LayerStep : LayerJournal::Step {
  // An overlay raises inotify events, and forgets a name that is in use, only for what is done
  // through its mount. So a step is first acted out there, with an empty stand-in.
  enum class Showing : std::uint8_t {
    none,
    // As a new entry, and as a save that renames a new file over the old one.
    created,
    replaced,
    // The content itself is written into the file, which keeps its inode and its watches.
    rewritten,
  };

  Showing showing = Showing::none;
  // The file types before and after the step, or 0 for no entry.
  mode_t old_type = 0;
  mode_t new_type = 0;
};

// Carries out steps on a paused workspace's upper layer. The overlay must be remounted before and
// after.
class LayerWriter {
 public:
  // `project` is the sandbox's view of the project. It is empty if there is no sandbox.
  static Result<LayerWriter> open(const WorkspaceFolder& workspace, Folder project = {});

  [[nodiscard]] bool is_mounted() const { return static_cast<bool>(project_); }
  // Where the entries for `put` go, named by their steps' numbers. It starts out empty.
  Result<Folder> start_staging() const;
  // Once the journal is written, the steps and the baseline take effect even if this is cut short.
  Result<> commit(const std::vector<LayerStep>& steps, const Baseline* baseline) const;
  // Finishes a commit that was cut short, if there is one. No workload may have run since.
  Result<> recover() const;

 private:
  LayerWriter(WorkspaceFolder workspace, Folder upper, Folder project)
      : workspace_(std::move(workspace)), upper_(std::move(upper)), project_(std::move(project)) {}

  Result<> finish(const std::vector<LayerStep>& steps) const;
  Result<> perform(const LayerStep& step, const Folder& staging, const std::string& staged) const;
  Result<> set_folder_mode(const LayerStep& step, const Folder& parent) const;

  WorkspaceFolder workspace_;
  Folder upper_;
  Folder project_;
  std::string draft_ = random_id(".sandbox-follow");
};

}  // namespace sandboxd
