init_sources = files(
  'launch.cpp',
  'lift_folder.cpp',
  'main.cpp',
  'mount_points.cpp',
  'mounts.cpp',
  'paused_processes.cpp',
  'reaper.cpp',
  'root_builder.cpp',
  'setup.cpp',
  'shepherd.cpp',
  'syscall_listener.cpp',
)

# Not installed: the daemon embeds it.
init_program = executable(
  'sandbox-init',
  init_sources,
  implicit_include_directories: false,
  dependencies: [net, wire, static_libraries],
  link_args: [static_link_arguments, '-s'],
)
