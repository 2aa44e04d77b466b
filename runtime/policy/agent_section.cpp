#include "policy/agent_section.h"

#include "base/path.h"

namespace sandboxd {

Result<> merge_agent(const Node& node, Policy& policy, const PathContext& context) {
  TRY(node.expect_keys({"command", "install", "aliases", "login_ports", "files"}));
  if (const Node* command = node.find("command")) {
    policy.agent.command = TRY(node.strings("command"));
    if (policy.agent.command.empty() || policy.agent.command.front().empty())
      return command->error("the command is empty", "start it with the agent's program");
  }
  if (const Node* install = node.find("install")) policy.agent.install = TRY(install->string());
  for (const Node& entry : TRY(node.list("login_ports"))) {
    const std::uint16_t port = TRY(entry.locate(parse_port(TRY(entry.scalar()))));
    policy.publish.push_back({port, port, true});
  }
  for (const Node& alias : TRY(node.members("aliases"))) {
    TRY(alias.locate(check_variable_name(alias.key)));
    policy.agent.aliases[alias.key] = TRY(alias.string());
  }
  for (const Node& file : TRY(node.members("files"))) {
    const std::string path = context.resolve(file.key);
    if (!file.key.starts_with("~/") || path == context.home || !is_within(path, context.home))
      return file.error("this is no file in the home folder", "write a path such as ~/.agent.json");
    policy.generated_files[path] = TRY(file.string());
  }
  return {};
}

}  // namespace sandboxd
