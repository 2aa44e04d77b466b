harness = declare_dependency(
  link_with: static_library('harness', 'harness.cpp', dependencies: base),
  dependencies: [base, shared_libraries],
)
executable('compare-analysis', 'compare_analysis.cpp', dependencies: harness)
executable('compare-network', 'compare_network.cpp', dependencies: [harness, pthreads])
executable('compare-startup', 'compare_startup.cpp', dependencies: harness)
executable('compare-workspaces', 'compare_workspaces.cpp', dependencies: harness)
executable('micro', 'micro.cpp', dependencies: [harness, spawn, dependency('benchmark')])
