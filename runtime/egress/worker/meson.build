sources = files('main.cpp', 'relay.cpp')
# Not installed: the daemon embeds it.
program = executable(
  'sandbox-gateway',
  sources,
  dependencies: [egress_protocols, ipc, pthreads, static_libraries],
  link_args: [static_link_arguments, '-s'],
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/egress/worker/sandbox-gateway',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
gateway_program_library = static_library('gateway_program', sources, kwargs: part)
gateway_program = declare_dependency(link_with: gateway_program_library)
