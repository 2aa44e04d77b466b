subdir('unit')
subdir('probes')

unit_tests = executable(
  'unit-tests',
  unit_sources + transaction_sources,
  dependencies: [daemon, egress_mediation, egress_protocols, mcp_analysis, mcp_plans, mcp_protocol, cli, shared_libraries, dependency('gmock'), dependency('gtest', main: true)],
)
test('unit', unit_tests)

executable(
  'sandbox-alone',
  'link/sandbox_alone.cpp',
  link_whole: sandbox_library,
  # The linker would otherwise drop the unused code, and its missing symbols with it.
  link_args: '-Wl,--no-gc-sections',
  dependencies: [sandbox, shared_libraries],
)

fuzz_sources = files('fuzz/e2b_targets.cpp', 'fuzz/main.cpp', 'fuzz/mcp_targets.cpp', 'fuzz/mediation_targets.cpp', 'fuzz/runtime_targets.cpp')
fuzz_sources += files('fuzz/image_targets.cpp')
fuzz_uses = [e2b_multipart, e2b_requests, peer_list, mcp_analysis, mcp_plans, mcp_protocol, egress_mediation, egress_protocols, worker_common, shared_libraries]
fuzz_uses += registry
if helpers_from != ''
  executable('fuzz-targets', fuzz_sources, dependencies: fuzz_uses, link_args: '-fsanitize=fuzzer')
else
  # It is declared so that it is linted.
  static_library('fuzz-targets', fuzz_sources, dependencies: fuzz_uses, build_by_default: false)
endif
