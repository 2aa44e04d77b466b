mcp_sources = files(
  'confine.cpp',
  'launcher.cpp',
  'main.cpp',
)
