sources = files(
  'command_line.cpp',
  'policy_options.cpp',
  'program.cpp',
  'projects.cpp',
  'secret_store.cpp',
)
uses = [client, host_packages]
cli_library = static_library('cli', sources, dependencies: uses, kwargs: part)
cli = declare_dependency(link_with: cli_library, dependencies: uses)
