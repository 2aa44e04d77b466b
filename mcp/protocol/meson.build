sources = files(
  'arguments.cpp',
  'byte_stream.cpp',
  'consent.cpp',
  'http_connection.cpp',
  'http_endpoint.cpp',
  'http_server.cpp',
  'line_reader.cpp',
  'resources.cpp',
  'session.cpp',
  'stdio.cpp',
  'tool.cpp',
)
mcp_protocol_uses = [base, threads, dependency('boost', version: '>=1.81', include_type: 'system'), dependency('openssl')]
mcp_protocol_library = static_library(
  'mcp_protocol',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: mcp_protocol_uses,
)
mcp_protocol = declare_dependency(
  link_with: mcp_protocol_library,
  include_directories: includes,
  dependencies: mcp_protocol_uses,
)
