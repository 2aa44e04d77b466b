unpack_sources = files(
  'extraction.cpp',
  'main.cpp',
  'oci_layout.cpp',
)
# Not installed: the daemon embeds it.
unpack_program = executable(
  'sandbox-unpack',
  unpack_sources,
  implicit_include_directories: false,
  dependencies: [workspace, shared_libraries, dependency('libarchive', include_type: 'system')],
  link_args: '-s',
)
