#include "mcp/server/offer.h"

#include <set>

#include "base/version.h"
#include "policy/project_folder.h"

namespace sandboxd::mcp {

Result<ServerDescription> Offer::server_for(const std::shared_ptr<Links>& links,
                                            const ToolOptions& options) const {
  ServerDescription server{
      .name = "sandboxd", .version = std::string(kVersion), .instructions = instructions};
  TRY(equip(server, links, options));
  return server;
}

std::string instructions_for(const NarrowRequest& ceiling) {
  const std::vector<std::string>& roots = ceiling.roots;
  const bool has_project = !roots.empty() && can_be_project(roots.front(), ceiling.caller.home);
  const NetworkPolicy& network = ceiling.caller.policy.network;
  std::set<std::string> reachable;
  for (const HostRule& rule : network.allow) reachable.insert(rule.text());
  for (const std::uint16_t port : network.host_ports)
    reachable.insert(cat("the host's localhost:", port));
  return cat("Commands run in a Linux sandbox ",
             reachable.empty() ? "with no network"
                               : "that can reach only " + join(reachable, ", ").substr(0, kKiB),
             ". ",
             has_project ? cat("The project ", roots.front(),
                               " is there, copy-on-write: the sandbox "
                               "sees the user's latest edits, and the user's files change only "
                               "through apply_changes.")
                         : "It starts in an empty /project.");
}

}  // namespace sandboxd::mcp
