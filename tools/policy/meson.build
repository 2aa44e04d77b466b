policy_tool_sources = files(
  'check.cpp',
  'diff.cpp',
  'explain.cpp',
  'explain_access.cpp',
  'learn.cpp',
  'loaded_policy.cpp',
  'main.cpp',
  'policy_json.cpp',
  'show.cpp',
)
