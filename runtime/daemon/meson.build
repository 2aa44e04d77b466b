sources = files(
  'audit.cpp',
  'clones.cpp',
  'connection.cpp',
  'daemon.cpp',
  'execution.cpp',
  'explain.cpp',
  'helpers.cpp',
  'index_copies.cpp',
  'job.cpp',
  'job_requests.cpp',
  'job_table.cpp',
  'log.cpp',
  'output_buffer.cpp',
  'pool.cpp',
  'run_request.cpp',
  'sandbox.cpp',
  'sandbox_spec.cpp',
  'scratch.cpp',
  'server.cpp',
  'startup.cpp',
  'tasks.cpp',
  'workspace.cpp',
  'workspace_files.cpp',
  'workspace_maker.cpp',
  'workspace_requests.cpp',
  'workspace_table.cpp',
  'write_guard.cpp',
)
daemon_main = files('main.cpp')
sources += custom_target(
  input: [worker_program, files_program],
  output: 'helpers_stamp.h',
  command: stamp_command,
  capture: true,
)
daemon_uses = [journal, limits, workspace, dependency('libuv'), dependency('spdlog', include_type: 'system')]
daemon = declare_dependency(
  link_with: static_library(
    'daemon',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: daemon_uses,
  ),
  include_directories: includes,
  dependencies: daemon_uses,
)
