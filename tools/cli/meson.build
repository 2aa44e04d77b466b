sources = files(
  'apply_report.cpp',
  'command_line.cpp',
  'policy_options.cpp',
  'program.cpp',
)
cli_uses = [wire]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: cli_uses,
  ),
  include_directories: includes,
  dependencies: cli_uses,
)
