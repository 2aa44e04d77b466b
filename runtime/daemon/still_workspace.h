#pragma once

#include <unistd.h>

#include "base/path.h"
#include "daemon/sandbox.h"
#include "workspace/overlay_marks.h"

namespace sandboxd {

// Nothing in a workspace runs for as long as this lasts, and its upper layer shows all its changes.
class StillWorkspace {
 public:
  // `deleted` are the paths that lack their whiteouts: see Baseline::Look.
  StillWorkspace(Sandbox::Paused paused, Folder upper, const std::vector<std::string>& deleted)
      : paused_(std::move(paused)), upper_(std::move(upper)) {
    for (const std::string& path : deleted) {
      const auto folder = upper_.open_folder(parent_of(path));
      if (folder && make_whiteout(*folder, name_of(path))) whiteouts_.push_back(path);
    }
  }
  StillWorkspace(const StillWorkspace&) = delete;
  StillWorkspace& operator=(const StillWorkspace&) = delete;

  // A process that has such a folder in use would see the whiteouts as files.
  ~StillWorkspace() {
    for (const std::string& path : whiteouts_) {
      if (const auto folder = upper_.open_folder(parent_of(path)))
        unlinkat(folder->get(), name_of(path).c_str(), 0);
    }
  }

  // For when none has, and the overlay is to be mounted afresh.
  void keep_whiteouts() { whiteouts_.clear(); }

 private:
  Sandbox::Paused paused_;
  Folder upper_;
  std::vector<std::string> whiteouts_;
};

}  // namespace sandboxd
