// Reading and changing the options of workspaces.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ipc/event_messages.h"
#include "ipc/workspace_messages.h"

namespace sandboxd {

// The reply is Descriptions.
struct DescribeRequest {
  // Empty lists all workspaces that have options.
  std::string workspace_id;
  // If set, it first replaces those options that can change.
  std::optional<WorkspaceOptions> options;
  bool measures_usage = false;
  // Builds its sandbox now, so that the first command need not wait for that.
  bool starts = false;
  RECORD(DescribeRequest, workspace_id, options, measures_usage, starts)
};

struct Description {
  WorkspaceInfo info;
  WorkspaceOptions options;
  // Stands for the connection's key in this workspace alone: see SignInRequest.
  std::string token;
  // These two are set on request. The sample has only the memory and the disk.
  UsageSample usage;
  Millis cpu_time{0};
  RECORD(Description, info, options, token, usage, cpu_time)
};

struct Descriptions {
  std::vector<Description> all;
  RECORD(Descriptions, all)
};

}  // namespace sandboxd
