sources = files(
  'attempt.cpp',
  'derivation.cpp',
  'executor.cpp',
  'failing_tests.cpp',
  'held_plan.cpp',
  'plan.cpp',
  'plan_view.cpp',
  'revision.cpp',
)
mcp_plans_uses = [wire]
mcp_plans_library = static_library(
  'mcp_plans',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: mcp_plans_uses,
)
mcp_plans = declare_dependency(
  link_with: mcp_plans_library,
  include_directories: includes,
  dependencies: mcp_plans_uses,
)
