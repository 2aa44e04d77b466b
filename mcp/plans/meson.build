sources = files(
  'attempt.cpp',
  'derivation.cpp',
  'executor.cpp',
  'failing_tests.cpp',
  'forks.cpp',
  'locked_plan.cpp',
  'plan.cpp',
  'plan_format.cpp',
  'plan_view.cpp',
  'revision.cpp',
)
uses = [client, formats]
mcp_plans_library = static_library('mcp_plans', sources, dependencies: uses, kwargs: part)
mcp_plans = declare_dependency(link_with: mcp_plans_library, dependencies: uses)
