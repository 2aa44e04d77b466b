sources = files(
  'daemon_link.cpp',
  'file_tools.cpp',
  'job_result.cpp',
  'review_tools.cpp',
  'shell_tools.cpp',
  'status_tools.cpp',
  'toolbox.cpp',
  'workspace_tools.cpp',
)
mcp_tools_uses = [mcp_protocol, wire]
mcp_tools = declare_dependency(
  link_with: static_library(
    'mcp_tools',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: mcp_tools_uses,
  ),
  include_directories: includes,
  dependencies: mcp_tools_uses,
)
