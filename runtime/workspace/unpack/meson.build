sources = files('extraction.cpp', 'main.cpp', 'saved_image.cpp')
# Not installed: the daemon embeds it.
program = executable(
  'sandbox-unpack',
  sources,
  dependencies: [oci, worker_common, shared_libraries, dependency('libarchive', include_type: 'system')],
  link_args: '-s',
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/workspace/unpack/sandbox-unpack',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
unpack_program_library = static_library('unpack_program', sources, kwargs: part)
unpack_program = declare_dependency(link_with: unpack_program_library)
