subdir('unit')
subdir('probes')

unit_tests = executable(
  'unit-tests',
  unit_sources,
  dependencies: [daemon, mcp_tools, cli, shared_libraries, dependency('gmock'), dependency('gtest', main: true)],
)
test('unit', unit_tests)
