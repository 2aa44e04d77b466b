#pragma once

#include <unistd.h>

#include "base/tree/overlay_marks.h"
#include "sandbox/sandbox.h"

namespace sandboxd {

// While this exists, nothing in a workspace runs, and its upper layer shows all of its changes.
class PausedWorkspace {
 public:
  // `deleted` are the paths that lack their whiteouts: see Baseline::Scan.
  PausedWorkspace(Sandbox::Paused paused, Folder upper, const std::set<std::string>& deleted)
      : paused_(std::move(paused)), upper_(std::move(upper)) {
    for (const std::string& path : deleted) {
      const auto folder = upper_.open_folder(parent_of(path));
      if (folder && make_whiteout(*folder, name_of(path))) whiteouts_.push_back(path);
    }
  }
  PausedWorkspace(const PausedWorkspace&) = delete;
  PausedWorkspace& operator=(const PausedWorkspace&) = delete;
  // The whiteouts are removed again, since a process that has their folder open would see them as
  // files.
  ~PausedWorkspace() {
    for (const std::string& path : whiteouts_) {
      const auto folder = upper_.open_folder(parent_of(path));
      const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
      if (status && is_whiteout(*status)) unlinkat(folder->get(), name_of(path).c_str(), 0);
    }
  }

  // For when no process has such a folder open, and the overlay is about to be remounted.
  void keep_whiteouts() { whiteouts_.clear(); }

  // Empty if nothing was running.
  [[nodiscard]] const Sandbox::Paused& processes() const { return paused_; }

 private:
  Sandbox::Paused paused_;
  Folder upper_;
  std::vector<std::string> whiteouts_;
};

}  // namespace sandboxd
