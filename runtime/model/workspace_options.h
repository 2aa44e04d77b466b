#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/environment.h"
#include "base/record.h"

namespace sandboxd {

// What a program chooses for a workspace that it makes with no source. None of it can exceed the
// ceiling of a connection that uses the workspace.
struct WorkspaceOptions {
  // The workspace's files are at this path, which is $HOME too. It is empty if there are no
  // options.
  std::string home;
  // One of the images that the ceiling offers, or empty for the ceiling's own system.
  std::string image;
  bool is_offline = false;

  // Only the members from here on can change later.

  // Milliseconds since 1970, or 0. The workspace is removed then, even while commands run.
  std::int64_t deadline = 0;
  // It is paused instead.
  bool pauses_at_deadline = false;
  // Its processes have ended, and no narrowed connection can start any.
  bool is_paused = false;
  // The daemon gives these two no meaning. A listing leaves the variables out.
  std::map<std::string, std::string> labels;
  Environment variables;
  RECORD(WorkspaceOptions, home, image, is_offline, deadline, pauses_at_deadline, is_paused, labels,
         variables)
};

}  // namespace sandboxd
