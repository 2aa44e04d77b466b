# Not installed: sandbox-ctl embeds it. No other program links libcurl.
program = executable(
  'sandbox-pull',
  files('confine.cpp', 'http_client.cpp', 'main.cpp', 'registry_client.cpp'),
  dependencies: [registry, pthreads, shared_libraries, dependency('libcurl', version: '>=7.85', include_type: 'system')],
  link_args: '-s',
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/registry/worker/sandbox-pull',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
pull_program_library = static_library('pull_program', sources, kwargs: part)
pull_program = declare_dependency(link_with: pull_program_library)
