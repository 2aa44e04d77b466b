#pragma once

#include "policy/locations.h"

namespace sandboxd {

// A folder that `sandbox-ctl init` has set up. It is stored with the user's configuration, so that
// a project cannot widen its own sandbox.
struct Project {
  // A real path.
  std::string folder;
  // Those of PolicyOptions. Their relative paths start from `folder`.
  std::vector<std::string> options;
};

// The project that is at `folder`, a real path, or the nearest one above it.
Result<std::optional<Project>> find_project(const Locations& locations, const std::string& folder);
// The project whose lasting workspace this is, so that its options hold from any folder.
Result<std::optional<Project>> project_of_workspace(const Locations& locations,
                                                    const std::string& id);
// The hosts that `sandbox-ctl allow --always` has opened for this folder, or for one above it.
Result<std::vector<std::string>> hosts_allowed_in(const Locations& locations,
                                                  const std::string& folder);
Result<> store_lasting_answer(const Locations& locations, const std::string& folder,
                              const std::string& host, bool allows);

// Replaces the folder's settings. Without `options`, it removes them.
Result<> store_project(const Locations& locations, const std::string& folder,
                       const std::optional<std::vector<std::string>>& options);

}  // namespace sandboxd
