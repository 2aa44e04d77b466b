// The tools, by family. Each is a thin translation between MCP and the daemon's messages.
#pragma once

#include "mcp/analysis/program.h"
#include "mcp/protocol/session.h"
#include "mcp/tools/daemon_link.h"
#include "mcp/tools/metrics.h"
#include "mcp/tools/python_link.h"

namespace sandboxd::mcp {

using Tools = std::vector<Tool>;

// Gives the URL of a job's port. Without one, the port is published on the host's loopback.
using ShareWebApp = std::function<std::string(const std::string& job_id)>;

struct ToolOptions {
  // Empty for all.
  std::vector<std::string> toolsets;
  bool allow_apply = false;
  bool require_approval = false;
  bool has_network = false;
  // With one, a tool that its role may not use is refused by name.
  std::optional<KeyInfo> key;
  Metrics* metrics = nullptr;
  ShareWebApp share_web_app;
};

class PlanRuns;

void add_shell_tools(Tools& tools, const std::shared_ptr<PlanRuns>& plans);
void add_status_tools(Tools& tools, DaemonLink& link, const Metrics* metrics);

void add_workspace_tools(Tools& tools, DaemonLink& link);
void add_review_tools(Tools& tools, DaemonLink& link, const ToolOptions& options);
void add_file_tools(Tools& tools, DaemonLink& link);

void add_python_tools(Tools& tools, const PythonLink& python, const ShareWebApp& share);
void add_package_tool(Tools& tools, const PythonLink& python, const ToolOptions& options);
void add_web_tools(Tools& tools, const PythonLink& python, const ShareWebApp& share);
void add_artifact_tools(Tools& tools, const PythonLink& python);
void add_manim_tools(Tools& tools, const PythonLink& python);
[[nodiscard]] Resources artifact_resources(const PythonLink& python);

void add_analysis_tool(Tools& tools, DaemonLink& link);
void add_plan_tools(Tools& tools, const std::shared_ptr<PlanRuns>& runs,
                    const ToolOptions& options);

// One principal's ways to the daemon.
struct Links {
  Links(DaemonLink::Connect connect, DaemonLink::Sharing sharing, python::Settings settings)
      : daemon(std::move(connect), std::move(sharing)), python(daemon, std::move(settings)) {}

  DaemonLink daemon;
  PythonLink python;
};

// Adds the tools and the resources. The server then keeps the links alive.
Result<> equip(ServerDescription& server, const std::shared_ptr<Links>& links,
               const ToolOptions& options);

inline constexpr std::chrono::seconds kDefaultTimeout{600};
// The TypeScript clients give up after 60 s, whatever progress they hear of.
inline constexpr std::chrono::seconds kLongestWait{45};
// Long enough to show a start-up error, or the answer to a line of input.
inline constexpr Millis kGlance{200};

[[nodiscard]] Millis seconds_argument(const Json& arguments, const char* name, Millis fallback);
Result<std::optional<Millis>> timeout_argument(const Json& arguments);

// Starts the call's `code` as a web app. `app_type` may be empty.
Result<ToolResult> serve_code(const PythonLink& python, const Call& call,
                              const std::string& app_type, const ShareWebApp& share);
// If it takes too long, the result is a job's, with no `analysis`.
Result<ToolResult> analyze(DaemonLink& link, const Call& call, const analyzer::Query& query);
// Quoted, if it needs that, for a command that a person will paste.
[[nodiscard]] std::string shell_word(const std::string& text);

// How many of a list's first elements fit in so many bytes of JSON.
[[nodiscard]] std::size_t how_many_fit(const Json& list, std::size_t budget);
[[nodiscard]] Parameter workspace_parameter();

}  // namespace sandboxd::mcp
