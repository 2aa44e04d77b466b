sources = files(
  'address.cpp',
  'agent_section.cpp',
  'builtin.cpp',
  'command_rules.cpp',
  'config.cpp',
  'limit_settings.cpp',
  'locations.cpp',
  'network.cpp',
  'network_section.cpp',
  'policy_file.cpp',
  'request_rules.cpp',
  'secrets.cpp',
  'url.cpp',
)
sources += custom_target(
  input: builtin_policies,
  output: 'builtin_stamp.h',
  command: stamp_command,
  capture: true,
)
uses = [seccomp]
policy_library = static_library('policy', sources, dependencies: uses, kwargs: part)
policy = declare_dependency(link_with: policy_library, dependencies: uses)
