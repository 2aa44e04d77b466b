files_sources = files(
  'main.cpp',
  'read.cpp',
  'search.cpp',
  'write.cpp',
)
# Not installed: the daemon embeds it.
files_program = executable(
  'sandbox-files',
  files_sources,
  implicit_include_directories: false,
  dependencies: wire,
  link_args: [static_link_arguments, '-s'],
)
