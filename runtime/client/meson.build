sources = files(
  'captured_run.cpp',
  'client.cpp',
  'events.cpp',
  'job_output.cpp',
  'report_json.cpp',
  'status_json.cpp',
  'workspace_json.cpp',
)
uses = [ipc]
client_library = static_library('client', sources, dependencies: uses, kwargs: part)
client = declare_dependency(link_with: client_library, dependencies: uses)
