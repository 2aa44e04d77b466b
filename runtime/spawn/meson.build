sources = files(
  'etc_files.cpp',
  'filter_cache.cpp',
  'id_mapper.cpp',
  'init_process.cpp',
  'mount_list.cpp',
  'view.cpp',
  'view_cache.cpp',
)
etc = meson.project_source_root() / 'rootfs/etc'
sources += custom_target(
  input: [etc / 'passwd', etc / 'group', etc / 'hosts', etc / 'hostname'],
  output: 'etc_stamp.h',
  command: stamp_command,
  capture: true,
)
uses = [host, init_program, ipc, pthreads]
spawn_library = static_library('spawn', sources, dependencies: uses, kwargs: part)
spawn = declare_dependency(link_with: spawn_library, dependencies: uses)
