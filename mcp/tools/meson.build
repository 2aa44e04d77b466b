sources = files(
  'analysis_tool.cpp',
  'artifact_tools.cpp',
  'call_result.cpp',
  'concise_list.cpp',
  'concise_results.cpp',
  'conventions.cpp',
  'daemon_link.cpp',
  'file_tools.cpp',
  'job_result.cpp',
  'manim_tools.cpp',
  'metrics.cpp',
  'package_tools.cpp',
  'plan_runs.cpp',
  'plan_tools.cpp',
  'python_link.cpp',
  'python_tools.cpp',
  'review_tools.cpp',
  'sandbox_tools.cpp',
  'shell_tools.cpp',
  'status_tools.cpp',
  'toolbox.cpp',
  'web_tools.cpp',
  'workspace_tools.cpp',
)
uses = [mcp_analyzer, mcp_plans, mcp_protocol, mcp_python]
mcp_tools_library = static_library('mcp_tools', sources, dependencies: uses, kwargs: part)
mcp_tools = declare_dependency(link_with: mcp_tools_library, dependencies: uses)
