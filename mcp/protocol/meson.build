sources = files(
  'arguments.cpp',
  'consent.cpp',
  'line_reader.cpp',
  'resources.cpp',
  'session.cpp',
  'stdio.cpp',
  'tool.cpp',
)
mcp_protocol_uses = [base, threads]
mcp_protocol = declare_dependency(
  link_with: static_library(
    'mcp_protocol',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: mcp_protocol_uses,
  ),
  include_directories: includes,
  dependencies: mcp_protocol_uses,
)
