// The tools, by family. Each is a thin translation between MCP and the daemon's messages.
#pragma once

#include "mcp/analysis/program.h"
#include "mcp/protocol/session.h"
#include "mcp/tools/conventions.h"
#include "mcp/tools/daemon_link.h"
#include "mcp/tools/metrics.h"
#include "mcp/tools/python_link.h"

namespace sandboxd::mcp {

using Tools = std::vector<Tool>;

// Returns the URL for a job's port. If this is unset, the port is published on the host's loopback.
using ShareWebApp = std::function<std::string(const std::string& job_id)>;

struct ToolOptions {
  // Empty means all toolsets.
  std::vector<std::string> toolsets;
  bool allow_apply = false;
  // Each call's changes in the default workspace are applied as it ends.
  bool applies_each_call = false;
  bool require_approval = false;
  bool is_concise = false;
  // The server was started where there is no project, and was given none.
  bool lacks_project = false;
  bool has_image = false;
  bool has_network = false;
  bool asks_about_hosts = false;
  // Some of the user's real files are writable in the sandbox.
  bool writes_to_host = false;
  // If set, a tool that the key's role may not use fails with an error that names the tool.
  std::optional<KeyInfo> key;
  Metrics* metrics = nullptr;
  ShareWebApp share_web_app;

  void follow(const Policy& ceiling) {
    has_network = ceiling.network.reaches_anything();
    asks_about_hosts = ceiling.network.asks;
    has_image = !ceiling.image.rootfs.empty();
    writes_to_host = std::ranges::any_of(ceiling.grants, &Grant::writable);
  }

  [[nodiscard]] bool offers(const std::string& toolset) const {
    return toolsets.empty() || std::ranges::count(toolsets, toolset) > 0;
  }
};

class PlanRuns;

void add_shell_tools(Tools& tools, const std::shared_ptr<PlanRuns>& plans,
                     const ToolOptions& options);
void add_status_tools(Tools& tools, DaemonLink& link, const Metrics* metrics);

void add_workspace_tools(Tools& tools, DaemonLink& link);
void add_review_tools(Tools& tools, DaemonLink& link, const ToolOptions& options);
// Makes the tool apply the default workspace's changes when its call has ended.
void apply_after_each_call(Tool& tool, DaemonLink& link);
// Makes the tool ask the user about each host that waits while its call runs.
void ask_about_hosts(Tool& tool, DaemonLink& link);
// Shortens the tool list, and each result.
void make_concise(Tools& tools, DaemonLink& link, const ToolOptions& options);
void add_file_tools(Tools& tools, DaemonLink& link);

void add_python_tools(Tools& tools, const PythonLink& python, const ToolOptions& options);
void add_package_tool(Tools& tools, const PythonLink& python, const ToolOptions& options);
void add_web_tools(Tools& tools, const PythonLink& python, const ShareWebApp& share);
void add_artifact_tools(Tools& tools, const PythonLink& python);
void add_manim_tools(Tools& tools, const PythonLink& python);
[[nodiscard]] Resources artifact_resources(const PythonLink& python);

void add_analysis_tool(Tools& tools, DaemonLink& link);
void add_plan_tools(Tools& tools, const std::shared_ptr<PlanRuns>& runs,
                    const ToolOptions& options);

// One principal's connections to the daemon.
struct Links {
  Links(DaemonLink::Connect connect, DaemonLink::Sharing sharing, python::Settings settings)
      : daemon(std::move(connect), std::move(sharing)), python(daemon, std::move(settings)) {}

  DaemonLink daemon;
  PythonLink python;
};

// Adds the tools and the resources. The server then keeps the links alive.
Result<> add_tools_and_resources(ServerDescription& server, const std::shared_ptr<Links>& links,
                                 const ToolOptions& options);

// Starts the call's `code` as a web app. `app_type` may be empty.
Result<ToolResult> serve_code(const PythonLink& python, const Call& call,
                              const std::string& app_type, const ShareWebApp& share);
// If the analysis takes too long, this returns a running job's result, with no `analysis` member.
Result<ToolResult> analyze(DaemonLink& link, const Call& call, const analyzer::Query& query);

}  // namespace sandboxd::mcp
