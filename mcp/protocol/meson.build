sources = files(
  'arguments.cpp',
  'consent.cpp',
  'http_endpoint.cpp',
  'line_reader.cpp',
  'resources.cpp',
  'session.cpp',
  'stdio.cpp',
  'tool.cpp',
)
uses = [mcp_http]
mcp_protocol_library = static_library('mcp_protocol', sources, dependencies: uses, kwargs: part)
mcp_protocol = declare_dependency(link_with: mcp_protocol_library, dependencies: uses)
