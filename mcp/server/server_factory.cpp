#include "mcp/server/server_factory.h"

#include <ranges>
#include <set>

#include "base/path.h"
#include "base/version.h"
#include "policy/project_folder.h"

namespace sandboxd::mcp {

namespace {

std::string describe_project(const std::string& project, const Policy& policy,
                             const ToolOptions& tools) {
  // If two grants have the same target, the later one wins.
  for (const Grant& grant : std::views::reverse(policy.grants)) {
    if (grant.target != project && real_path(grant.target) != project) continue;
    return cat("The project ", project, " is there, ",
               grant.writable ? "and is not copy-on-write." : "read-only.");
  }
  if (tools.applies_each_call) {
    return cat("The project ", project,
               " is there, copy-on-write: the sandbox sees the user's latest edits, and each "
               "call's changes reach the user's files as it ends, except ignored files and those "
               "that the host may run.");
  }
  const char* review = tools.allow_apply ? "apply_changes, which asks nobody" : "apply_changes";
  return cat(
      "The project ", project,
      " is there, copy-on-write: the sandbox sees the user's latest edits, and ",
      tools.writes_to_host ? "other changes reach the user's files" : "the user's files change",
      tools.offers("workspace") ? cat(" only through ", review)
                                : " only when the user applies the changes",
      '.');
}

std::string describe_requests(const NetworkPolicy& network) {
  std::set<std::string> sentences;
  for (const Secret& secret : network.secrets) {
    if (!secret.value.empty())
      sentences.insert(cat('$', secret.name,
                           " is a placeholder, which works in request headers to ",
                           secret.host.text(), ". "));
  }
  std::set<std::string> rules;
  for (const RequestRule& rule : network.request_rules) rules.insert(rule.text());
  if (!rules.empty())
    sentences.insert(cat("These hosts take only these requests: ", join(rules, ", "), ". "));
  return join(sentences, "").substr(0, kKiB);
}

std::string describe_direct_writes(const Policy& policy) {
  std::set<std::string> targets;
  for (const Grant& grant : policy.grants) {
    if (grant.writable) targets.insert(grant.target);
  }
  if (targets.empty()) return "";
  return cat("Writes in ", join(targets, ", ").substr(0, kKiB),
             " change the user's real files at once, with no review, and no snapshot or rollback "
             "undoes them. ");
}

}  // namespace

Result<ServerDescription> ServerFactory::server_for(const std::shared_ptr<Links>& links,
                                                    const ToolOptions& options) const {
  ServerDescription server{
      .name = "sandboxd", .version = std::string(kVersion), .instructions = instructions};
  TRY(add_tools_and_resources(server, links, options));
  return server;
}

std::string instructions_for(const NarrowRequest& ceiling, const ToolOptions& tools) {
  const std::vector<std::string>& roots = ceiling.roots;
  const bool has_project = !roots.empty() && can_be_project(roots.front(), ceiling.caller.home);
  const NetworkPolicy& network = ceiling.caller.policy.network;
  std::set<std::string> reachable;
  for (const HostRule& rule : network.allow) reachable.insert(rule.text());
  for (const std::uint16_t port : network.host_ports)
    reachable.insert(cat("the host's localhost:", port));
  if (network.allows_internet) reachable.insert("any public host");
  if (network.asks) reachable.insert("hosts that the user allows when a command looks them up");
  return cat("Commands run in a Linux sandbox ",
             reachable.empty() ? "with no network"
                               : "that can reach only " + join(reachable, ", ").substr(0, kKiB),
             ". ", describe_requests(network), describe_direct_writes(ceiling.caller.policy),
             has_project ? describe_project(roots.front(), ceiling.caller.policy, tools)
                         : "It starts in an empty /project.",
             tools.lacks_project ? " The user can give it a project with --root DIR." : "");
}

}  // namespace sandboxd::mcp
