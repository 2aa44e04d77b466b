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
  cpp_args: '-DPCRE2_CODE_UNIT_WIDTH=8',
  dependencies: [wire, dependency('libpcre2-8', static: true)],
  link_args: [static_link_arguments, '-s'],
)
