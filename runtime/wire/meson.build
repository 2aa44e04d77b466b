sources = files(
  'client.cpp',
  'daemon_socket.cpp',
  'frame.cpp',
  'init_messages.cpp',
  'messages.cpp',
  'report.cpp',
  'status_json.cpp',
)
wire_uses = [policy]
wire = declare_dependency(
  link_with: static_library(
    'wire',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: wire_uses,
  ),
  include_directories: includes,
  dependencies: wire_uses,
)
