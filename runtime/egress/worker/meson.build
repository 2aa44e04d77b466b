# Not installed: the daemon embeds them.
programs = {
  'sandbox-gateway': executable(
    'sandbox-gateway',
    files('confine.cpp', 'main.cpp', 'relay.cpp'),
    dependencies: [egress_protocols, ipc, pthreads, static_libraries],
    link_args: [static_link_arguments, '-s'],
    kwargs: part,
  ),
  'sandbox-tls': executable(
    'sandbox-tls',
    files('confine.cpp', 'tls/authorities.cpp', 'tls/connections.cpp', 'tls/main.cpp', 'tls/stream.cpp'),
    dependencies: [egress_mediation, pthreads, shared_libraries, dependency('openssl')],
    link_args: '-s',
    kwargs: part,
  ),
}
built = []
foreach name, program : programs
  built += helpers_from == '' ? program : helpers_from / 'runtime/egress/worker' / name
endforeach
sources = files('embedded.cpp')
sources += custom_target(
  input: built,
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
gateway_program_library = static_library('gateway_program', sources, kwargs: part)
gateway_program = declare_dependency(link_with: gateway_program_library)
