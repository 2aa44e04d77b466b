#include "tools/run/agent.h"

#include <algorithm>

#include "cli/program.h"
#include "client/client.h"
#include "tools/attach/apply_report.h"

namespace sandboxd {

Result<std::vector<std::string>> agent_command(const Policy& policy,
                                               const std::vector<std::string>& arguments) {
  std::vector<std::string> command = policy.agent.command;
  const std::string& program = command.front();
  if (policy.image.rootfs.empty() && !program.contains('/') && programs_on_path(program).empty())
    return fail(
        ErrorKind::not_found, cat("--agent: there is no ", program, " on your PATH"),
        policy.agent.install.empty() ? "install it" : "install it with " + policy.agent.install);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

void print_missing_key(const Policy& policy) {
  const std::vector<Secret>& secrets = policy.network.secrets;
  if (!secrets.empty() &&
      std::ranges::all_of(secrets, [](const Secret& secret) { return secret.value.empty(); }))
    print_note(cat("the agent was given no key; unless it is logged in, export ",
                   secrets.front().name, ", or run it with no arguments and log in"));
}

Result<> print_agents_changes(const Fd& daemon, const std::string& workspace_id,
                              const Policy& policy) {
  const Changes changes =
      TRY(call<Changes>(daemon, ChangesRequest{.workspace_id = workspace_id, .policy = policy}));
  std::vector<std::string> paths;
  paths.reserve(changes.listed.size());
  for (const Change& change : changes.listed) paths.push_back(change.path);
  std::vector<std::string> parts;
  if (changes.count > 0)
    parts.push_back(cat(count_of(changes.count, "changed file"), " (", first_few(paths), ')'));
  if (changes.commits > 0) parts.push_back(count_of(changes.commits, "commit"));
  if (parts.empty()) {
    print_note("nothing is waiting to be applied");
    return {};
  }
  print_note(cat(workspace_id, " has ", join(parts, " and "), "; your own files are unchanged"));
  print_note(cat("review with sandbox-ctl diff ", workspace_id,
                 ", and keep with sandbox-ctl apply ", workspace_id));
  return {};
}

}  // namespace sandboxd
