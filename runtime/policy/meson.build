sources = files(
  'address.cpp',
  'argument_rules.cpp',
  'bpf.cpp',
  'builtin.cpp',
  'command_rules.cpp',
  'config.cpp',
  'filter.cpp',
  'filter_answers.cpp',
  'limit_settings.cpp',
  'network.cpp',
  'package_indexes.cpp',
  'package_settings.cpp',
  'policy_file.cpp',
  'seccomp_profile.cpp',
  'syscall_names.cpp',
  'url.cpp',
)
sources += custom_target(
  input: builtin_policies,
  output: 'builtin_stamp.h',
  command: stamp_command,
  capture: true,
)
policy_uses = [base]
policy_library = static_library(
  'policy',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: policy_uses,
)
policy = declare_dependency(
  link_with: policy_library,
  include_directories: includes,
  dependencies: policy_uses,
)
