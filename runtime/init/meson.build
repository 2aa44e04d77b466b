# libnl has functions that look up names, which would pull NSS into this static program. Init calls
# none of them.
no_name_lookups = []
foreach name : ['getaddrinfo', 'getnameinfo', 'getprotobyname', 'getprotobynumber']
  no_name_lookups += '-Wl,--wrap=@0@,--defsym=__wrap_@0@=abort'.format(name)
endforeach

sources = files(
  'copy_up_folder.cpp',
  'lasting_home.cpp',
  'launch.cpp',
  'main.cpp',
  'mount_points.cpp',
  'mounts.cpp',
  'overlay_probe.cpp',
  'paused_processes.cpp',
  'reaper.cpp',
  'root_builder.cpp',
  'setup.cpp',
  'shepherd.cpp',
  'syscall_listener.cpp',
)
# Not installed: the daemon embeds it.
program = executable(
  'sandbox-init',
  sources,
  dependencies: [egress_setup, static_libraries],
  link_args: [static_link_arguments, no_name_lookups, '-s'],
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/init/sandbox-init',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
init_program_library = static_library('init_program', sources, kwargs: part)
init_program = declare_dependency(link_with: init_program_library)
