// The tool list of sandbox-mcp --concise. A model reads it again at every turn.
#include <algorithm>
#include <array>
#include <map>

#include "mcp/tools/concise_results.h"

namespace sandboxd::mcp {
namespace {

struct Brief {
  // Empty keeps the tool's own.
  std::string_view description;
  // These keep their descriptions. The names of the others say enough.
  std::vector<std::string_view> described;
  std::vector<std::string_view> unlisted;
};

const std::map<std::string_view, Brief> kBriefs{
    {"shell_execute", {"", {"timeout", "background", "shell"}}},
    {"manage_job",
     {"Follows a command, cell or plan that is still running, or pages through output that was "
      "cut. Pass the last cursors to get only what is new.",
      {"input", "timeout"}}},
    {"execute",
     {"Runs Python or JS in the project. Variables last, and the last expression is the result. "
      "Top-level await, %pip and %time work. Figures come back as images.",
      {"timeout", "interactive"},
      {"web_app_type"}}},
    {"manage_session",
     {"Saves or loads the Python variables by name. 'reset' starts a new kernel.",
      {},
      {"language"}}},
    {"get_sandbox_status", {"Shows the workspaces and the limits."}},
    {"read_file",
     {"Reads a file or an image in the sandbox, about 24K at a time.", {"offset", "limit"}}},
    {"write_file", {"Creates or replaces a file in the sandbox.", {}, {"encoding"}}},
    {"edit_files", {"Replaces text in files of the sandbox, all or none.", {"old_text"}}},
    {"search_files",
     {"Finds lines by a regular expression, or without one lists files. It skips ignored files.",
      {"glob", "context"}}},
    {"get_changes", {"Lists what the workspace has changed in the project.", {"patch", "paths"}}},
    {"apply_changes",
     {"Writes the workspace's changes to the user's real files, once the user agrees."}},
    {"manage_changes",
     {"'revert' drops the workspace's changes to paths. 'merge' brings in those of "
      "from_workspace."}},
    {"manage_snapshot",
     {"Saves the workspace's files, or goes back to a saved state, which ends its processes."}},
    {"create_sandbox_workspace",
     {"Makes another workspace, whose workspace_id the other tools take. Without one they use the "
      "default, over the project.",
      {"from_workspace", "live"}}},
    {"cleanup_workspace", {"Deletes a workspace, with all changes that were not applied."}},
    {"start_web_app",
     {"Starts a command that serves a port, or Flask or Streamlit code, as a job, and gives a URL "
      "for the user's browser."}},
    {"analyze_codebase",
     {"Gives the project's languages, layout and entry points, and the commands that build and "
      "test it.",
      {"detail"}}},
    {"create_task_plan",
     {"Stores a plan of tasks, or derives one from a description. It runs nothing.",
      {"command", "check", "old_text"}}},
    {"update_task_plan",
     {"Adds or edits a plan's tasks by id, or with only a plan_id shows all of it.",
      {"complete", "retry"},
      {"workspace_id"}}},
    {"execute_task_plan",
     {"Runs a plan's unfinished tasks. One that fails is rolled back.",
      {"parallel"},
      {"workspace_id"}}}};

// Each does what another tool does too.
constexpr std::array<std::string_view, 7> kOverlapping{
    "execute_with_artifacts", "debug_execute",        "start_enhanced_repl",
    "get_artifact_report",    "categorize_artifacts", "cleanup_artifacts_by_type",
    "cleanup_temp_artifacts"};

void shorten(std::vector<Parameter>& parameters, const Brief& brief) {
  for (Parameter& parameter : parameters) {
    if (std::ranges::count(brief.described, parameter.name) == 0) parameter.description.clear();
    parameter.is_listed = std::ranges::count(brief.unlisted, parameter.name) == 0;
    shorten(parameter.members, brief);
  }
}

}  // namespace

void make_concise(Tools& tools, DaemonLink& link, const ToolOptions& options) {
  for (Tool& tool : tools) {
    const auto brief = kBriefs.find(tool.name);
    if (brief == kBriefs.end()) {
      // A toolset that was asked for by name is wanted whole.
      tool.is_listed =
          !options.toolsets.empty() && std::ranges::count(kOverlapping, tool.name) == 0;
      continue;
    }
    if (!brief->second.description.empty()) tool.description = brief->second.description;
    shorten(tool.parameters, brief->second);
  }
  shorten_results(tools, link);
}

}  // namespace sandboxd::mcp
