#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/record.h"

namespace sandboxd {

// A file that a client keeps with a workspace, where no workload can reach it. The daemon does not
// read the content, and gives the tags no meaning.
struct ClientFile {
  std::string id;
  std::string workspace_id;
  std::string content;
  // A listing has the tags, but not the content.
  std::vector<std::string> tags;
  // Some connection holds the lock that has this file's id as its name.
  bool is_locked = false;
  RECORD(ClientFile, id, workspace_id, content, tags, is_locked)

  [[nodiscard]] bool has_tag(std::string_view tag) const {
    return std::ranges::count(tags, tag) > 0;
  }
};

// The most that one workspace can have.
inline constexpr std::size_t kMostClientFiles = 1000;

// Clients keep task plans in these files. Their journal entries have this type, and a plan has the
// first tag while work is left in it, and the second while it is being executed.
inline constexpr const char* kClientEntryType = "plan";
inline constexpr const char* kOpenTag = "open";
inline constexpr const char* kRunningTag = "running";

}  // namespace sandboxd
