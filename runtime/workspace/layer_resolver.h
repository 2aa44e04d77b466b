#pragma once

#include "host/mount_table.h"
#include "policy/locations.h"
#include "sandbox/hidden_search.h"
#include "store/store.h"
#include "workspace/protocol/messages.h"

namespace sandboxd {

// Works out which folders make up a workspace, and which of their paths a caller may not see.
class LayerResolver {
 public:
  LayerResolver(const Locations& locations, MountWatcher& mounts, HiddenSearches& searches,
                const Store& store)
      : locations_(locations), mounts_(mounts), searches_(searches), store_(store) {}

  // The paths within `source` that the policy hides, or that are the daemon's own. An empty path
  // among them stands for all of it.
  [[nodiscard]] std::vector<std::string> hidden_paths(const std::string& source,
                                                      const Policy& policy) const;
  [[nodiscard]] LayerStack stack_of(const WorkspaceRecord& record, const WorkspaceFolder& folder,
                                    const Policy& policy) const;

 private:
  const Locations& locations_;
  MountWatcher& mounts_;
  HiddenSearches& searches_;
  const Store& store_;
};

// Lets a worker read all of the stack, and write nothing.
[[nodiscard]] WorkerPermissions permissions_to_read(const LayerStack& stack);

}  // namespace sandboxd
