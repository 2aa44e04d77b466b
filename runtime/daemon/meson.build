sources = files(
  'connection.cpp',
  'daemon.cpp',
  'default_workspaces.cpp',
  'dispatch.cpp',
  'heartbeat.cpp',
  'housekeeping.cpp',
  'server.cpp',
  'startup.cpp',
  'requests/call.cpp',
  'requests/client_files.cpp',
  'requests/create.cpp',
  'requests/files.cpp',
  'requests/images.cpp',
  'requests/jobs.cpp',
  'requests/keys.cpp',
  'requests/monitoring.cpp',
  'requests/questions.cpp',
  'requests/run.cpp',
  'requests/updates.cpp',
  'requests/workspaces.cpp',
  'runs/run_recorder.cpp',
  'runs/run_steps.cpp',
  'tenancy/access.cpp',
  'tenancy/admission.cpp',
  'tenancy/key_ring.cpp',
  'tenancy/quotas.cpp',
)
uses = [workspace]
daemon_library = static_library('daemon', sources, dependencies: uses, kwargs: part)
daemon = declare_dependency(link_with: daemon_library, dependencies: uses)

daemon_main = files('main.cpp')
