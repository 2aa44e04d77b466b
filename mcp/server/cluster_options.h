#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "mcp/cluster/nodes.h"
#include "policy/policy_file.h"

namespace sandboxd::mcp {

class ClusterOptions {
 public:
  void add_to(CommandLine& command_line);

  // Checks the options, and sets what the daemon must know of them.
  Result<> add_to(NarrowRequest& ceiling, bool serves_http, const PathContext& paths) const;
  // Gives nullopt without --node. Call it before any thread starts or any listener is opened.
  [[nodiscard]] Result<std::optional<cluster::Nodes::Settings>> open(
      const PathContext& paths, const Locations& locations) const;

 private:
  std::optional<std::string> node_;
  std::optional<std::string> peers_;
  std::optional<std::string> secret_file_;
  std::optional<std::string> keys_file_;
  std::vector<std::string> retired_;
};

}  // namespace sandboxd::mcp
