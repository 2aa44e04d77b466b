mcp_sources = files(
  'cluster_options.cpp',
  'confine.cpp',
  'http_options.cpp',
  'json_log.cpp',
  'launcher.cpp',
  'main.cpp',
  'server_factory.cpp',
  'team_server.cpp',
  'tenants.cpp',
  'web_proxy.cpp',
)
