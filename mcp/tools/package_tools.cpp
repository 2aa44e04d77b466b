#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

Result<ToolResult> install_package(const PythonLink& python, const Call& call, bool has_network) {
  if (!has_network)
    return fail(ErrorKind::security, "the sandbox has no network",
                "the user can start sandbox-mcp with --allow-packages");
  const std::string name = call.arguments["package_name"];
  const std::string version = call.arguments.value("version", "");
  const std::string manager = call.arguments.value("manager", "pip");
  return python.in_helper(
      call, {"packages.install",
             {{"name", name}, {"version", version}, {"manager", manager}},
             {.summary = std::string(trim(cat(manager, " install ", name, ' ', version)))}});
}

}  // namespace

void add_package_tool(Tools& tools, const PythonLink& python, const ToolOptions& options) {
  using enum ParameterType;
  tools.push_back({
      .name = "install_package",
      .toolset = "python",
      .description = "Installs a package into the workspace, never the host. Cells can import a "
                     "Python package at once. npm installs into the project.",
      .parameters = {{"package_name", string, "The package, such as requests or uvicorn[standard].",
                      true},
                     {"version", string,
                      "An exact version, or a range such as >=2,<3; by default the latest."},
                     {"manager", string, "pip by default.", false, {"pip", "npm"}},
                     workspace_parameter()},
      .handler = [&python, has_network = options.has_network](
                     Call& call) { return install_package(python, call, has_network); },
  });
}

}  // namespace sandboxd::mcp
