#pragma once

#include "workspace/protocol/messages.h"
#include "workspace/worker/diff/file_merge.h"
#include "workspace/worker/update/layer_writer.h"

namespace sandboxd {

// A change of what a workspace shows, which is worked out step by step and then made all at once.
// No path may be given twice, or beneath one that an earlier step has replaced by a file.
class LayerUpdate {
 public:
  // `project` is as for LayerWriter.
  static Result<LayerUpdate> begin(const UpdateParams& params, Folder project);

  // The workspace as it is until the commit, the layers beneath its upper one, and its source.
  Tree shown;
  Tree lower;
  Tree source;
  // Only a live workspace has one. It is stored with the commit.
  std::optional<Baseline> baseline;

  struct Options {
    // What is put there is the source's own, and is noted as no change.
    bool is_base = false;
    // Build tools must take the file for a new one, so it is copied and gets the current time.
    bool is_new = false;
    LayerStep::Showing showing = LayerStep::Showing::replaced;
  };
  // Makes `path` show what `wanted` has there, with all beneath it. `wanted` is a whole project.
  Result<> assign(const std::string& path, const Tree& wanted, const Options& options);
  Result<> write(const std::string& path, const FileVersion& file, LayerStep::Showing showing);
  Result<> set_folder_mode(const std::string& path, mode_t mode);
  // Gives the workspace a whole copy of the source's entry, in the place of what it has there.
  Result<> copy_from_source(const std::string& path, LayerStep::Showing showing);
  // Keeps `path` as it shows now, whatever the source loses there, and if it gets a file, or with
  // `gets_folder` a folder.
  Result<> hold(const std::string& path, bool gets_folder = false);
  // Tells running programs of an edit that shows through the lower layer.
  Result<> announce(const SourceEdit& edit);
  Result<> commit() const;

  // The upper layer's own entry, which may be a whiteout.
  [[nodiscard]] std::optional<struct stat> own_entry(const std::string& path) const {
    return upper_.status_at(path);
  }
  // No folder above the path hides the lower layers.
  [[nodiscard]] bool reaches_lower(const std::string& path) const;
  // Replacing the path would take a mount with it, or touch what the caller may not see.
  [[nodiscard]] bool is_off_limits(const std::string& path) const;
  [[nodiscard]] bool is_replaced(const std::string& path) const;
  // The hash of the file that was last put at this path.
  [[nodiscard]] Result<std::string> staged_hash(const std::string& path) const;

 private:
  LayerUpdate(const UpdateParams& params, LayerWriter writer)
      : params_(&params), writer_(std::move(writer)) {}

  Result<> assign_beneath(const std::string& path, const Tree& wanted, const Options& options);
  Result<> add_parents(const std::string& path, const Tree& wanted, const Options& options);
  Result<> put(const std::string& path, const Entry& entry, const Options& options);
  Result<> add_step(const std::string& path, LayerJournal::Action action, mode_t new_mode,
                    LayerStep::Showing showing);
  [[nodiscard]] Found current(const std::string& path) const;
  [[nodiscard]] std::string next_name() const { return cat(steps_.size()); }

  const UpdateParams* params_;
  LayerWriter writer_;
  Folder upper_;
  Folder staging_;
  std::optional<Baseline> baseline_before_;
  std::vector<LayerStep> steps_;
  // The paths that a step replaces whole, with its number, and the folders that steps make.
  std::map<std::string, std::size_t> replaced_;
  std::set<std::string> folders_;
};

}  // namespace sandboxd
