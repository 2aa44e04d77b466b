subdir('files')

# This is apart so that the fuzzer can link it alone.
sources = files('requests.cpp')
uses = [mcp_http, policy]
e2b_requests_library = static_library('e2b_requests', sources, dependencies: uses, kwargs: part)
e2b_requests = declare_dependency(link_with: e2b_requests_library, dependencies: uses)

sources = files(
  'attached_run.cpp',
  'code_routes.cpp',
  'control_routes.cpp',
  'creation.cpp',
  'file_routes.cpp',
  'front.cpp',
  'process_routes.cpp',
  'processes.cpp',
  'responses.cpp',
  'sandboxes.cpp',
)

uses = [e2b_files_program, e2b_requests, mcp_tools]
mcp_e2b_library = static_library('mcp_e2b', sources, dependencies: uses, kwargs: part)
mcp_e2b = declare_dependency(link_with: mcp_e2b_library, dependencies: uses)
