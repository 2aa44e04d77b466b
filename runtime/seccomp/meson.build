sources = files(
  'argument_rules.cpp',
  'bpf.cpp',
  'builtin_profiles.cpp',
  'filter.cpp',
  'filter_answers.cpp',
  'profile.cpp',
  'syscall_names.cpp',
)
sources += custom_target(
  input: builtin_profiles,
  output: 'profiles_stamp.h',
  command: stamp_command,
  capture: true,
)
uses = [base]
seccomp_library = static_library('seccomp', sources, dependencies: uses, kwargs: part)
seccomp = declare_dependency(link_with: seccomp_library, dependencies: uses)
