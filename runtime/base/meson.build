sources = files(
  'base64.cpp',
  'calendar.cpp',
  'document.cpp',
  'encoding.cpp',
  'environment.cpp',
  'error.cpp',
  'fd.cpp',
  'files.cpp',
  'folder.cpp',
  'json.cpp',
  'names.cpp',
  'path.cpp',
  'pattern.cpp',
  'text.cpp',
  'units.cpp',
  'process/bundled_libraries.cpp',
  'process/capabilities.cpp',
  'process/landlock.cpp',
  'process/process_tree.cpp',
  'tree/changed_paths.cpp',
  'tree/copy_file.cpp',
  'tree/file_time.cpp',
  'tree/hash.cpp',
  'tree/path_steps.cpp',
  'tree/remove_tree.cpp',
  'tree/tree_usage.cpp',
)
configure_file(
  input: 'version.h.in',
  output: 'version.h',
  configuration: {'VERSION': meson.project_version()},
)
uses = [headers, json, dependency('libpcre2-8', static: true), dependency('libsodium', static: true)]
base_library = static_library('base', sources, dependencies: uses, kwargs: part)
base = declare_dependency(link_with: base_library, dependencies: uses)
