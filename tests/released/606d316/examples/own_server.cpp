// An MCP server with one tool of its own, and the sandbox's core tools.
//   g++ own_server.cpp $(pkg-config --cflags --libs sandboxd-mcp) -o own_server
#include <iostream>

#include "mcp/protocol/stdio.h"
#include "mcp/tools/sandbox_tools.h"

namespace mcp = sandboxd::mcp;

int main() {
  mcp::ServerDescription server{.name = "own-server", .version = "1"};
  server.tools.push_back({
      .name = "greet",
      .description = "Greets someone.",
      .parameters = {{.name = "name", .description = "Whom to greet.", .required = true}},
      .read_only = true,
      .handler =
          [](mcp::Call& call) {
            return mcp::ToolResult{{{"greeting", "Hello, " + call.arguments.value("name", "")}}};
          },
  });
  if (const auto added = mcp::add_sandbox_tools(server, {.roots = {"."}, .toolsets = {"core"}});
      !added) {
    std::cerr << added.error().describe() << '\n';
    return 1;
  }
  mcp::serve_stdio(server);
}
