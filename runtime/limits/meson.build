sources = files(
  'cgroup.cpp',
  'cgroup_tree.cpp',
  'disk_growth.cpp',
  'idle_watcher.cpp',
  'memory_meter.cpp',
  'process_usage.cpp',
  'systemd_scope.cpp',
  'watchdog.cpp',
)
uses = [policy, pthreads, dependency('libsystemd')]
limits_library = static_library('limits', sources, dependencies: uses, kwargs: part)
limits = declare_dependency(link_with: limits_library, dependencies: uses)
