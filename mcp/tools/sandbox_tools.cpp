#include "mcp/tools/sandbox_tools.h"

#include "base/names.h"
#include "base/path.h"
#include "client/captured_run.h"
#include "client/client.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

Result<> add_sandbox_tools(ServerDescription& server, const SandboxToolSettings& settings) {
  const Locations locations = TRY(Locations::from_environment());
  NarrowRequest ceiling{.caller = TRY(caller_with_policy(settings.policy, locations)),
                        .session = random_hex(8),
                        .remedies = tool_remedies()};
  for (const std::string& root : settings.roots) {
    ceiling.roots.push_back(TRY(real_path(root)));
    TRY(Folder::open(ceiling.roots.back()));
  }
  python::Settings python =
      TRY(python::make_settings(std::nullopt, TRY(load_config(locations.config_file())),
                                {TRY(current_folder()), locations.home}, ceiling.caller));
  const auto links =
      std::make_shared<Links>([locations, ceiling] { return connect_narrowed(locations, ceiling); },
                              DaemonLink::Sharing{}, std::move(python));
  ToolOptions options{.toolsets = settings.toolsets,
                      .allow_apply = settings.allow_apply,
                      .require_approval = settings.require_approval};
  options.follow(ceiling.caller.policy);
  return add_tools_and_resources(server, links, options);
}

}  // namespace sandboxd::mcp
