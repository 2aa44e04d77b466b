sources = files(
  'clues.cpp',
  'etc_files.cpp',
  'git_view.cpp',
  'hide_patterns.cpp',
  'hiding.cpp',
  'mount_list.cpp',
  'project_home.cpp',
  'system_view.cpp',
  'tool_view.cpp',
  'view.cpp',
  'view_builder.cpp',
  'view_cache.cpp',
  'view_draft.cpp',
)
etc = meson.project_source_root() / 'rootfs/etc'
sources += custom_target(
  input: [etc / 'passwd', etc / 'group', etc / 'hosts', etc / 'hostname'],
  output: 'etc_stamp.h',
  command: stamp_command,
  capture: true,
)
uses = [host, ipc]
view_library = static_library('view', sources, dependencies: uses, kwargs: part)
view = declare_dependency(link_with: view_library, dependencies: uses)
