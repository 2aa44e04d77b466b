sources = files('main.cpp', 'read.cpp', 'search.cpp', 'write.cpp')
# Not installed: the daemon embeds it.
program = executable(
  'sandbox-files',
  sources,
  dependencies: [git, ipc],
  link_args: [static_link_arguments, '-s'],
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/sandbox/files/sandbox-files',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
files_program_library = static_library('files_program', sources, kwargs: part)
files_program = declare_dependency(link_with: files_program_library)
