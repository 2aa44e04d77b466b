sources = files(
  'cgroup.cpp',
  'cgroup_tree.cpp',
  'process_census.cpp',
  'systemd_scope.cpp',
  'watchdog.cpp',
)
limits_uses = [policy, threads, dependency('libsystemd')]
limits = declare_dependency(
  link_with: static_library(
    'limits',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: limits_uses,
  ),
  include_directories: includes,
  dependencies: limits_uses,
)
