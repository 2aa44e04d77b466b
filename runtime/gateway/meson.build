gateway_sources = files(
  'main.cpp',
  'relay.cpp',
)
# Not installed: the daemon embeds it.
gateway_program = executable(
  'sandbox-gateway',
  gateway_sources,
  implicit_include_directories: false,
  dependencies: [net, wire, threads, static_libraries],
  link_args: [static_link_arguments, '-s'],
)
