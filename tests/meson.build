subdir('unit')
subdir('probes')

unit_tests = executable(
  'unit-tests',
  unit_sources,
  dependencies: [daemon, mcp_analysis, mcp_plans, mcp_protocol, cli, shared_libraries, dependency('gmock'), dependency('gtest', main: true)],
)
test('unit', unit_tests)

fuzz_sources = files('fuzz/main.cpp', 'fuzz/mcp_targets.cpp', 'fuzz/runtime_targets.cpp')
fuzz_uses = [mcp_analysis, mcp_plans, mcp_protocol, net, workspace, shared_libraries]
if helpers_from != ''
  executable('fuzz-targets', fuzz_sources, dependencies: fuzz_uses, link_args: '-fsanitize=fuzzer')
else
  # It is declared so that it is linted.
  static_library('fuzz-targets', fuzz_sources, dependencies: fuzz_uses, build_by_default: false)
endif
