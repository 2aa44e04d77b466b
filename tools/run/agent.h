// What `sandbox-run --agent` does before and after the run.
#pragma once

#include "ipc/messages.h"

namespace sandboxd {

// The profile's command, with these arguments. It fails if the program is not installed.
Result<std::vector<std::string>> agent_command(const Policy& policy,
                                               const std::vector<std::string>& arguments);

// Prints the changes that wait in the workspace, and how to review them.
Result<> print_agents_changes(const Fd& daemon, const std::string& workspace_id,
                              const Policy& policy);

// For an agent that has failed. Its own message may not say where a key would come from.
void print_missing_key(const Policy& policy);

}  // namespace sandboxd
