sources = files(
  'apply_report.cpp',
  'attached_run.cpp',
  'host_prompt.cpp',
  'input_relay.cpp',
  'output_relay.cpp',
  'screen_state.cpp',
  'user_terminal.cpp',
)
uses = [cli]
attach_library = static_library('attach', sources, dependencies: uses, kwargs: part)
attach = declare_dependency(link_with: attach_library, dependencies: uses)
