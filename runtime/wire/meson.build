sources = files(
  'captured_run.cpp',
  'client.cpp',
  'daemon_lock.cpp',
  'daemon_socket.cpp',
  'file_messages.cpp',
  'frame.cpp',
  'gateway_messages.cpp',
  'init_messages.cpp',
  'job_output.cpp',
  'messages.cpp',
  'report.cpp',
  'sockets.cpp',
  'status_json.cpp',
  'tree_stream.cpp',
  'workspace_json.cpp',
)
wire_uses = [policy]
wire_library = static_library(
  'wire',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: wire_uses,
)
wire = declare_dependency(
  link_with: wire_library,
  include_directories: includes,
  dependencies: wire_uses,
)
