#pragma once

#include <mutex>

#include "base/tree/tree_usage.h"
#include "sandbox/context.h"
#include "sandbox/spec.h"

namespace sandboxd {

// The folders on the host behind one sandbox's overlays. The sandbox's lock covers the methods that
// change the mounted overlays.
class SandboxLayers {
 public:
  // It updates the spec's copied paths, so the spec must outlast it.
  SandboxLayers(SandboxContext& context, SandboxSpec& spec)
      : context_(context), spec_(spec), shown_generation_(spec.source_generation()) {}
  SandboxLayers(const SandboxLayers&) = delete;
  SandboxLayers& operator=(const SandboxLayers&) = delete;
  ~SandboxLayers();

  struct Prepared {
    std::vector<Mount> mounts;
    // The id-mapped mounts that those refer to by number.
    std::vector<Fd> descriptors;
    std::vector<std::string> warnings;
  };
  // Makes the layers. Init gets `first_descriptor` others before the prepared descriptors.
  Result<Prepared> prepare(std::size_t first_descriptor);
  // For the time in which init mounts them, since making a file takes longer than writing it.
  Result<> make_run_note();
  // Takes init's handles of the overlays that can be refreshed, in the order of their mounts.
  void on_mounted(Fd project, std::vector<Fd> overlays);
  // The project as the sandbox sees it. It fails once the overlays are released.
  [[nodiscard]] Result<Folder> open_project() const { return project_.open_folder(""); }

  // The upper layer with this name, among those that a workspace keeps.
  [[nodiscard]] std::string upper_of(std::string_view name) const {
    const std::scoped_lock lock(folder_mutex_);
    return join_path(folder_, name);
  }
  // All that the workload can fill. It goes by path, since a daemon with thousands of sandboxes is
  // short of descriptors. Safe from any thread.
  [[nodiscard]] Result<TreeUsage> measure_writable() const;

  // These five are for a single-use sandbox, whose layers are in its scratch folder until they are
  // moved into a workspace.
  [[nodiscard]] const std::string& scratch() const { return scratch_; }
  Fd take_run_note() { return std::move(run_note_); }
  void note_moved_to(std::string folder) {
    const std::scoped_lock lock(folder_mutex_);
    folder_ = std::move(folder);
  }
  // The caller then has to remove the folder.
  std::string give_up_scratch() { return std::exchange(scratch_, {}); }
  [[nodiscard]] bool system_has_changed() const { return measure_system() != system_at_start_; }

  // A layer was changed from outside, which the next refresh must show.
  void note_changed() { shown_generation_.reset(); }
  Result<> refresh(const SandboxSpec& current, bool is_at_rest);
  Result<> remount_all() const;
  void release_overlays() {
    project_ = {};
    overlays_.clear();
  }

 private:
  Result<> map_owner(Mount& mount, std::size_t first_descriptor, Prepared& prepared);
  Result<> add_layers(Mount& mount, Prepared& prepared);
  Result<> add_copy_layer(Mount& mount);
  Result<> add_whiteout_layer(Mount& mount) const;
  Result<> add_checkout_layer(Mount& mount) const;
  Result<> add_data_folder(Prepared& prepared);
  Result<> use_lasting_home(Prepared& prepared);
  Result<> make_layer(const std::string& path, mode_t mode) const;
  Result<> update_copies() const;
  [[nodiscard]] std::string copy_layer() const { return scratch_ + "/copies"; }
  [[nodiscard]] TreeUsage measure_system() const;

  SandboxContext& context_;
  SandboxSpec& spec_;
  std::string scratch_;
  // Holds the layers that a workspace keeps.
  std::string folder_;
  mutable std::mutex folder_mutex_;
  // The names of those that are writable, and the paths of all other writable folders.
  std::vector<std::string> kept_uppers_;
  std::vector<std::string> other_uppers_;
  Fd run_note_;
  Folder project_;
  std::vector<Fd> overlays_;
  // The source's generation when the project was last mounted.
  std::optional<std::uint64_t> shown_generation_;
  // An image's upper layer is never empty, since init makes mount points in it.
  TreeUsage system_at_start_;
};

}  // namespace sandboxd
