sources = files(
  'codec.cpp',
  'daemon_lock.cpp',
  'daemon_socket.cpp',
  'file_messages.cpp',
  'frame.cpp',
  'gateway_messages.cpp',
  'init_messages.cpp',
  'messages.cpp',
  'report.cpp',
  'sockets.cpp',
  'tree_stream.cpp',
)
uses = [policy]
ipc_library = static_library('ipc', sources, dependencies: uses, kwargs: part)
ipc = declare_dependency(link_with: ipc_library, dependencies: uses)
