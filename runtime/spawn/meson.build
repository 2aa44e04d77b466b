sources = files(
  'etc_files.cpp',
  'filter_cache.cpp',
  'git_config.cpp',
  'git_settings.cpp',
  'host_files.cpp',
  'host_remedies.cpp',
  'id_mapper.cpp',
  'identity.cpp',
  'init_process.cpp',
  'mount_list.cpp',
  'mount_table.cpp',
  'system_credentials.cpp',
  'toolchains.cpp',
  'view.cpp',
  'view_cache.cpp',
)
etc = meson.project_source_root() / 'rootfs/etc'
sources += custom_target(
  input: helpers_from == '' ? init_program : helpers_from / 'runtime/init/sandbox-init',
  output: 'init_stamp.h',
  command: stamp_command,
  capture: true,
)
sources += custom_target(
  input: [etc / 'passwd', etc / 'group', etc / 'hosts', etc / 'hostname'],
  output: 'etc_stamp.h',
  command: stamp_command,
  capture: true,
)
spawn_uses = [wire, threads]
spawn = declare_dependency(
  link_with: static_library(
    'spawn',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: spawn_uses,
  ),
  include_directories: includes,
  dependencies: spawn_uses,
)
