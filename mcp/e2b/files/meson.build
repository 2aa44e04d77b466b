sources = files('multipart.cpp')
e2b_multipart_library = static_library('e2b_multipart', sources, dependencies: base, kwargs: part)
e2b_multipart = declare_dependency(link_with: e2b_multipart_library, dependencies: base)

sources = files('entries.cpp', 'main.cpp', 'upload.cpp', 'watch.cpp')

# Not installed: sandbox-mcp embeds it.
program = executable(
  'sandbox-e2b-files',
  sources,
  dependencies: [compression, e2b_multipart],
  link_args: [static_link_arguments, '-s'],
  kwargs: part,
)

sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'mcp/e2b/files/sandbox-e2b-files',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
e2b_files_program_library = static_library('e2b_files_program', sources, kwargs: part)
e2b_files_program = declare_dependency(link_with: e2b_files_program_library)
