sources = files(
  'base64.cpp',
  'calendar.cpp',
  'capabilities.cpp',
  'document.cpp',
  'encoding.cpp',
  'environment.cpp',
  'error.cpp',
  'fd.cpp',
  'file_time.cpp',
  'files.cpp',
  'folder.cpp',
  'ignore_rules.cpp',
  'json.cpp',
  'landlock.cpp',
  'locations.cpp',
  'names.cpp',
  'path.cpp',
  'pattern.cpp',
  'process_tree.cpp',
  'remove_tree.cpp',
  'text.cpp',
  'tree_usage.cpp',
  'units.cpp',
)
configure_file(input: 'version.h.in', output: 'version.h', configuration: {'VERSION': meson.project_version()})
base_uses = [json, dependency('libpcre2-8', static: true), dependency('libsodium', static: true)]
base_library = static_library(
  'base',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: base_uses,
)
base = declare_dependency(
  link_with: base_library,
  include_directories: includes,
  dependencies: base_uses,
)
